//! A child program that writes raw pictures to its standard output.

use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Killed when dropped.
pub struct Program {
    child: Child,
    pictures: UnixStream,
    log: ChildStderr,
    unread_log: Vec<u8>,
    /// How long the program may stay silent before reading fails with `TimedOut`.
    patience: Duration,
}

impl Program {
    /// The log is collected in passing rather than waited on: ffmpeg writes it in a dozen pieces
    /// a frame, and each would wake us.
    const LOG_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    /// Linux doubles it, and wakes a writer once a quarter is left: still a whole 720p picture.
    const BUFFER_BYTES: usize = 3 << 20;
    const MAX_UNREAD_LOG: usize = 1 << 20;

    pub fn start(mut command: Command, patience: Duration) -> io::Result<Self> {
        // A pipe costs three times as much: its pages are small, and both ends copy under one lock.
        let (pictures, output) = UnixStream::pair()?;
        // Only a saving: the system may allow less.
        let _ = socket2::SockRef::from(&output).set_send_buffer_size(Self::BUFFER_BYTES);
        // In a group of its own, so that Ctrl-C is not mistaken for a failing camera.
        command.stdout(OwnedFd::from(output)).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn()?;
        let log = child.stderr.take().expect("piped above");
        let program = Self { child, pictures, log, unread_log: Vec::new(), patience };
        rustix::io::ioctl_fionbio(&program.log, true)?;
        Ok(program)
    }

    /// Waits for output, and says whether there is any more.
    pub fn has_output(&mut self) -> io::Result<bool> {
        let deadline = Instant::now() + self.patience;
        loop {
            let mut waiting = [PollFd::new(&self.pictures, PollFlags::IN)];
            match poll(&mut waiting, Some(&Self::LOG_INTERVAL)) {
                Ok(0) | Err(rustix::io::Errno::INTR) => self.collect_log(),
                Ok(_) => return Ok(rustix::io::ioctl_fionread(&self.pictures)? > 0),
                Err(error) => return Err(error.into()),
            }
            if Instant::now() > deadline {
                return Err(ErrorKind::TimedOut.into());
            }
        }
    }

    /// False if the output ends first.
    pub fn fill(&mut self, mut buffer: &mut [u8]) -> io::Result<bool> {
        while !buffer.is_empty() {
            if !self.has_output()? {
                return Ok(false);
            }
            let count = self.pictures.read(buffer)?;
            buffer = &mut buffer[count..];
        }
        Ok(true)
    }

    /// The whole lines logged since the last call.
    pub fn take_log(&mut self) -> String {
        self.collect_log();
        let end = self.unread_log.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        String::from_utf8_lossy(self.unread_log.drain(..end).as_slice()).into_owned()
    }

    /// For after the output has ended.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        let deadline = Instant::now() + self.patience;
        while Instant::now() < deadline {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            self.collect_log();
            std::thread::sleep(Duration::from_millis(2));
        }
        Err(ErrorKind::TimedOut.into())
    }

    fn collect_log(&mut self) {
        // Ends with `WouldBlock`, keeping what it has read.
        let _ = self.log.read_to_end(&mut self.unread_log);
        self.unread_log.drain(..self.unread_log.len().saturating_sub(Self::MAX_UNREAD_LOG));
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // Both fail only if the program is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
