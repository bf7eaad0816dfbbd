//! A network camera on loopback, read by the real ffmpeg.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use gaitd::camera::State;

use crate::clips::{FRAMES, RATE_HZ, clip, frame_number, white_corner};
use crate::watching::{capture, frames, reach};

const PASSWORD: &str = "s3cret'/@+x";
const PASSWORD_IN_A_URL: &str = "s3cret'%2F@+x";
const DESCRIPTION: &str =
    "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n";

/// Plays the test clip in a loop, to whoever has the password.
struct NetworkCamera {
    port: u16,
    powered: Arc<AtomicBool>,
}

impl NetworkCamera {
    fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let options = "-qp 1 -g 5 -bf 0 -x264-params aud=1";
        let stream: Arc<[u8]> =
            std::fs::read(clip(dir.path(), "clip.h264", options)).unwrap().into();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, powered) =
            (listener.local_addr().unwrap().port(), Arc::new(AtomicBool::new(true)));
        let camera = Self { port, powered: powered.clone() };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| powered.load(Relaxed)) {
                let (stream, powered) = (stream.clone(), powered.clone());
                std::thread::spawn(move || {
                    converse(&client).and_then(|()| play(&client, &stream, &powered))
                });
            }
        });
        camera
    }

    fn url(&self, password: &str, path: &str) -> String {
        format!("rtsp://admin:{password}@127.0.0.1:{}/{path}", self.port)
    }
}

/// Answers requests up to `PLAY`.
fn converse(mut client: &TcpStream) -> io::Result<()> {
    let mut lines = BufReader::new(client).lines().map_while(Result::ok);
    let credentials = BASE64_STANDARD.encode(format!("admin:{PASSWORD}"));
    loop {
        let request: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let sequence = request.iter().find(|line| line.starts_with("CSeq"));
        let sequence = sequence.ok_or(io::ErrorKind::UnexpectedEof)?;
        let (status, rest) = if !request.iter().any(|line| line.ends_with(&credentials)) {
            ("401 Unauthorized", "WWW-Authenticate: Basic realm=\"camera\"\r\n\r\n".into())
        } else if !request[0].contains("/main") {
            ("404 Not Found", "\r\n".into())
        } else if request[0].starts_with("DESCRIBE") {
            ("200 OK", format!("Content-Length: {}\r\n\r\n{DESCRIPTION}", DESCRIPTION.len()))
        } else if request.iter().any(|line| line.contains("RTP/AVP/UDP")) {
            ("461 Unsupported Transport", "\r\n".into())
        } else {
            (
                "200 OK",
                "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n".into(),
            )
        };
        client.write_all(format!("RTSP/1.0 {status}\r\n{sequence}\r\n{rest}").as_bytes())?;
        if request[0].starts_with("PLAY") {
            return Ok(());
        }
    }
}

/// Sends each unit of the H.264 stream as one RTP packet.
fn play(mut client: &TcpStream, stream: &[u8], powered: &AtomicBool) -> io::Result<()> {
    const FRAME_DELIMITER: u8 = 9;
    let starts: Vec<usize> =
        (3..stream.len()).filter(|&at| stream[at - 3..at] == [0, 0, 1]).collect();
    let ends = starts[1..].iter().map(|start| start - 3).chain([stream.len()]);
    let units = starts.iter().zip(ends).map(|(&start, end)| &stream[start..end]);
    let (started, mut frame) = (Instant::now(), 0);
    for (count, unit) in units.cycle().enumerate().take_while(|_| powered.load(Relaxed)) {
        if unit[0] & 31 == FRAME_DELIMITER {
            frame += 1;
            let due = Duration::from_secs_f64(f64::from(frame) / RATE_HZ);
            std::thread::sleep(due.saturating_sub(started.elapsed()));
        }
        let (length, count) =
            ((12 + unit.len() as u16).to_be_bytes(), (count as u16).to_be_bytes());
        let stamp = (frame * (90_000.0 / RATE_HZ) as u32).to_be_bytes();
        client.write_all(
            &[b"$\0", &length[..], &[0x80, 96], &count, &stamp, b"gait", unit].concat(),
        )?;
    }
    Ok(())
}

#[test]
fn a_stream_keeps_its_times_hides_its_password_and_outlasts_a_power_cut() {
    let server = NetworkCamera::start();
    let mut camera = capture(&server.url(PASSWORD_IN_A_URL, "main"));
    reach(&mut camera, State::Live);
    let seen = frames(&mut camera, 12);
    for pair in seen.windows(2) {
        assert_eq!(white_corner(&pair[0]), "top left");
        let apart = (frame_number(&pair[1]) - frame_number(&pair[0])).rem_euclid(FRAMES as f64);
        assert!(
            ((pair[1].time_s - pair[0].time_s) * RATE_HZ - apart.round()).abs() < 0.01,
            "{pair:?}"
        );
    }

    let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let children: String = threads
        .flat_map(|thread| std::fs::read_to_string(thread.path().join("children")))
        .collect();
    let commands: String = (children.split_whitespace())
        .flat_map(|id| std::fs::read_to_string(format!("/proc/{id}/cmdline")))
        .collect();
    assert!(commands.contains("rtsp") && !commands.contains("s3cret"), "{commands}");

    server.powered.store(false, Relaxed);
    let detail = reach(&mut camera, State::Unplugged).detail.unwrap();
    assert!(detail.starts_with("cannot reach rtsp://127.0.0.1:") && !detail.contains("s3cret"));
    server.powered.store(true, Relaxed);
    reach(&mut camera, State::Live);
    assert!(frames(&mut camera, 1)[0].time_s > seen[11].time_s);
}

#[test]
fn a_wrong_password_or_path_is_named_but_not_repeated() {
    let server = NetworkCamera::start();
    for (url, words) in [
        (server.url("s3cret", "main"), "refused the user name or password"),
        (server.url(PASSWORD_IN_A_URL, "s3cret"), "no stream at that path"),
    ] {
        let detail = reach(&mut capture(&url), State::Failed).detail.unwrap();
        assert!(detail.contains(words) && !detail.contains("s3cret"), "{detail}");
    }
}
