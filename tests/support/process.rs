//! Child processes that cannot outlive their test.

use std::fmt::Display;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::wait_for;

/// The binary under test, deaf to this machine's own configuration file.
pub fn gaitd() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gaitd"));
    command.env("GAITD_CONFIG", "/dev/null");
    command
}

/// Standard output of a command that must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let mut process = Process::start(command);
    assert!(process.wait().success());
    process.output()
}

/// Standard error of a command that must exit 1.
#[track_caller]
pub fn refusal_of(command: &mut Command) -> String {
    let mut process = Process::start(command);
    assert_eq!(process.wait().code(), Some(1));
    process.log()
}

/// One of Linux's files on a process.
pub fn about(pid: impl Display, file: &str) -> String {
    std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
}

/// `None` once the process has ended.
pub fn megabytes(pid: impl Display, key: &str) -> Option<f64> {
    let kibibytes = about(pid, "status").split_once(key)?.1.split_whitespace().next()?.parse();
    kibibytes.ok().map(|kibibytes: f64| kibibytes * 1024.0 / 1e6)
}

/// Killed when dropped. If the test has failed, its log is printed.
pub struct Process {
    child: Child,
    output: NamedTempFile,
    log: NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let [output, log] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdin(Stdio::null()).stdout(output.reopen().unwrap()).stderr(log.reopen().unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self { child, output, log }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn output(&self) -> String {
        std::fs::read_to_string(&self.output).unwrap()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into()
    }

    /// In user space and in the kernel.
    pub fn processor_times_s(&self) -> [f64; 2] {
        const TICKS_PER_S: f64 = 100.0;
        let stat = about(self.pid(), "stat");
        [13, 14].map(|at| stat.split(' ').nth(at).unwrap().parse::<f64>().unwrap() / TICKS_PER_S)
    }

    pub fn processor_s(&self) -> f64 {
        self.processor_times_s().iter().sum()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Returns what follows `text` on its line of the log.
    #[track_caller]
    pub fn wait_for_log(&mut self, text: &str) -> String {
        wait_for(text, || {
            let (is_running, log) = (self.is_running(), self.log());
            let rest = log.split_once(text).and_then(|(_, rest)| rest.split_once('\n'));
            assert!(rest.is_some() || is_running, "it ended without logging {text:?}");
            rest.map(|(line, _)| line.to_owned())
        })
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("a process to end", || self.child.try_wait().unwrap())
    }

    pub fn terminate(&mut self) -> ExitStatus {
        kill_process(self.pid(), Signal::TERM).unwrap();
        self.wait()
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "--- a process's log ends:\n{}",
                lines[lines.len().saturating_sub(15)..].join("\n")
            );
        }
    }
}

/// A copy of the video, as from a phone that says when it filmed it.
pub fn dated(video: &std::path::Path, at: &str) -> std::path::PathBuf {
    let (copy, mut ffmpeg) = (video.with_extension("MOV"), Command::new("ffmpeg"));
    ffmpeg.arg("-i").arg(video).args(["-c", "copy", "-metadata", &format!("creation_time={at}")]);
    output_of(ffmpeg.arg(&copy));
    copy
}
