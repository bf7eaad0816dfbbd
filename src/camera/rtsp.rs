//! Network cameras, through ffmpeg.
//!
//! The URL holds a password, so it reaches ffmpeg through a pipe rather than its arguments, which
//! every user of the machine can read, and only its host is ever shown.

use std::fmt;
use std::io::Write;
use std::process::Command;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use url::Url;

use super::feed::{Absent, Feed};
use super::ffmpeg::{Decoder, Generation};
use crate::frame::Frame;

/// A stream starts at a key frame, and cameras send those up to ten seconds apart.
const PATIENCE: Duration = Duration::from_secs(20);
/// ffmpeg's own limit.
const MAX_URL_BYTES: usize = 1024;

#[derive(Clone, PartialEq, Eq)]
pub struct RtspUrl(Url);

impl FromStr for RtspUrl {
    type Err = anyhow::Error;

    /// No error repeats the text.
    fn from_str(text: &str) -> Result<Self> {
        const MALFORMED: &str = "the camera's URL is malformed; write it as \
            rtsp://USER:PASSWORD@HOST:PORT/PATH, with / ? # and % in the password as %2F %3F %23 and %25";
        let url = Url::parse(text).ok().context(MALFORMED)?;
        ensure!(
            matches!(url.scheme(), "rtsp" | "rtsps"),
            "the source's URL must start with rtsp:// or rtsps://"
        );
        // An @ after the host is the sign of a password that was taken for a host and a path.
        let after_host = &url[url::Position::BeforePath..];
        ensure!(
            url.has_host() && !after_host.contains('@') && url.as_str().len() < MAX_URL_BYTES,
            MALFORMED
        );
        Ok(Self(url))
    }
}

/// Some makers put the password in the path, so that is left out too.
impl fmt::Display for RtspUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = &self.0[url::Position::BeforeHost..url::Position::AfterPort];
        write!(f, "{}://{host}", self.0.scheme())
    }
}

impl fmt::Debug for RtspUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub struct Stream {
    url: RtspUrl,
    decoder: Decoder,
}

impl Stream {
    pub fn open(url: &RtspUrl) -> Result<Self> {
        let add_input = |command: &mut Command, generation| {
            let (playlist, mut writer) = std::io::pipe()?;
            let (login, place) = url.0.as_str().split_at(url.0[..url::Position::BeforeHost].len());
            // ffmpeg 4.2 takes a + in a password for a space.
            let quoted = (login.replace('+', "%2B") + place).replace('\'', r"'\''");
            write!(writer, "ffconcat version 1.0\nfile '{quoted}'\n")?;
            if generation == Generation::Current {
                // Over UDP, a lost packet smears the picture until the next key frame.
                writeln!(writer, "option rtsp_transport tcp\noption allowed_media_types video")?;
                writeln!(writer, "option timeout {}", (2 * PATIENCE).as_micros())?;
                writeln!(writer, "option analyzeduration 1\noption fpsprobesize 0")?;
            }
            command.args(["-protocol_whitelist", "pipe,rtsp,rtsps,rtp,tcp,tls,udp"]);
            command
                .args("-analyzeduration 1 -fpsprobesize 0 -f concat -safe 0 -i pipe:0".split(' '));
            command.stdin(playlist);
            Ok(())
        };
        Ok(Self { url: url.clone(), decoder: Decoder::start(add_input, PATIENCE)? })
    }

    fn why_it_ended(&self) -> anyhow::Error {
        let (url, log) = (&self.url, self.decoder.log());
        let said = |words| log.find_error(words).is_some();
        if said("401 Unauthorized") || said("403 Forbidden") {
            return anyhow!("{url} refused the user name or password; correct them in the source");
        }
        if said("404 ") {
            return anyhow!("{url} has no stream at that path; look it up in the camera's manual");
        }
        let path = self.url.0.path().trim_matches('/');
        let tells_no_secret =
            |error: &&String| !error.contains("://") && (path.is_empty() || !error.contains(path));
        let cause = if said("Connection refused") {
            "connection refused"
        } else {
            log.errors().iter().rfind(tells_no_secret).map_or("the stream ended", String::as_str)
        };
        Absent(format!("cannot reach {url} ({cause}); check its address, cable and power")).into()
    }
}

impl Feed for Stream {
    fn read(&mut self, frame: &mut Frame) -> Result<u32> {
        if self.decoder.read(frame)? {
            return Ok(0);
        }
        self.decoder.finish()?;
        Err(self.why_it_ended())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_urls_add_no_line_to_the_playlist_and_show_no_password() {
        crate::fuzz::run(1000, |fuzz| {
            let text = fuzz.text("rtsp://admin:XYZZY@192.0.2.7:554/stream1?channel=1");
            let Ok(url) = text.parse::<RtspUrl>() else { return false };
            assert!(!url.0.as_str().contains(char::is_control));
            let is_only_the_password =
                text.contains(":XYZZY@") && text.matches("XYZZY").count() == 1;
            assert!(!is_only_the_password || !url.to_string().contains("XYZZY"));
            true
        });
    }
}
