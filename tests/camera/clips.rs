//! Small recordings whose every frame is known.

use std::path::{Path, PathBuf};
use std::process::Command;

use gaitd::frame::Frame;

pub const FRAMES: usize = 40;
pub const RATE_HZ: f64 = 20.0;

/// 128 x 96 and grey, with a white square in the top left corner. The grey brightens with each frame.
pub const PICTURE: &str = "color=s=128x96:r=20:d=2,format=yuv420p,\
    geq=lum='if(lt(X,32)*lt(Y,32),235,40+3*N)':cb=128:cr=128";

pub fn ffmpeg(input: &[&str], options: &str, output: &Path) {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error", "-nostdin", "-y"]).args(input).args(options.split_whitespace());
    let ran = command.arg(output).output().expect("ffmpeg is installed");
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
}

/// [`PICTURE`], encoded with `options`.
pub fn clip(dir: &Path, name: &str, options: &str) -> PathBuf {
    let path = dir.join(name);
    ffmpeg(&["-f", "lavfi", "-i", PICTURE], options, &path);
    path
}

/// The luma at a fraction of the width and height.
pub fn luma_at(frame: &Frame, x: f64, y: f64) -> u8 {
    let (x, y) = ((x * frame.width() as f64) as usize, (y * frame.height() as f64) as usize);
    frame.luma()[y * frame.width() + x]
}

/// Which frame of [`PICTURE`] this is.
pub fn frame_number(frame: &Frame) -> f64 {
    (f64::from(luma_at(frame, 0.5, 0.5)) - 40.0) / 3.0
}

pub fn white_corner(frame: &Frame) -> &'static str {
    let corners = [
        ("top left", 0.1, 0.1),
        ("top right", 0.9, 0.1),
        ("bottom left", 0.1, 0.9),
        ("bottom right", 0.9, 0.9),
    ];
    corners
        .into_iter()
        .find(|&(_, x, y)| luma_at(frame, x, y) > 220)
        .map_or("none", |found| found.0)
}
