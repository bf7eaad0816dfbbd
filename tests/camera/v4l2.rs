//! Linux's own camera drivers. These run in the machine that `tests/camera/guest` emulates.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use gaitd::camera::State;
use gaitd::frame::{rgb_from_yuv, yuv_from_rgb};
use v4l::control::{Control, Type, Value};
use v4l::video::Output;
use v4l::{Device, Format, FourCC};

use crate::watching::{capture, frames, reach};

const VIVID: &str = "/dev/video10";
const MULTI_PLANAR: &str = "/dev/video11";
const LOOPBACK: &str = "/dev/video12";

fn set(name: &str, number: i64) {
    let device = Device::with_path(VIVID).unwrap();
    let control = device.query_controls().unwrap().into_iter().find(|it| it.name == name).unwrap();
    let value = if control.typ == Type::Button { Value::None } else { Value::Integer(number) };
    device.set_control(Control { id: control.id, value }).unwrap();
}

fn tell_the_driver(action: &str) {
    std::fs::write(format!("/sys/bus/platform/drivers/vivid/{action}"), "vivid.0").unwrap();
}

#[test]
#[ignore = "needs tests/camera/guest"]
fn frames_have_the_wanted_size_and_rate() {
    let mut camera = capture(VIVID);
    let frames = frames(&mut camera, 30);
    assert_eq!((frames[0].width(), frames[0].height()), (320, 180));
    // The emulated machine is often late, so single intervals say little.
    let mut intervals_s: Vec<f64> =
        frames.windows(2).map(|pair| pair[1].time_s - pair[0].time_s).collect();
    intervals_s.sort_by(f64::total_cmp);
    assert!(intervals_s[0] > 0.0 && (intervals_s[14] * 30.0 - 1.0).abs() < 0.1, "{intervals_s:?}");
}

#[test]
#[ignore = "needs tests/camera/guest"]
fn each_encoding_gives_the_true_colour() {
    const SIZE: (usize, usize) = (64, 48);
    let (rgb, pixels) = ([200, 60, 30], SIZE.0 * SIZE.1);
    let [y, u, v] = yuv_from_rgb(rgb);
    let mut jpeg = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut jpeg, 95);
    encoder.encode(&rgb.repeat(pixels), 64, 48, jpeg_encoder::ColorType::Rgb).unwrap();
    for (fourcc, picture, expected) in [
        (b"YUYV", [y, u, y, v].repeat(pixels / 2), rgb),
        (b"NV12", [vec![y; pixels], [u, v].repeat(pixels / 4)].concat(), rgb),
        (b"GREY", vec![200; pixels], [200; 3]),
        (b"MJPG", jpeg, rgb),
    ] {
        let mut player = Device::with_path(LOOPBACK).unwrap();
        player.set_format(&Format::new(64, 48, FourCC::new(fourcc))).unwrap();
        let done = AtomicBool::new(false);
        let frame = std::thread::scope(|scope| {
            scope.spawn(|| {
                for _ in (0..3000).take_while(|_| !done.load(Relaxed)) {
                    player.write_all(&picture).unwrap();
                    std::thread::sleep(Duration::from_millis(30));
                }
            });
            let frame = frames(&mut capture(LOOPBACK), 3).pop().unwrap();
            done.store(true, Relaxed);
            frame
        });
        assert_eq!((frame.width(), frame.height()), SIZE);
        let seen = rgb_from_yuv(frame.planes().map(|plane| plane[plane.len() - 1]));
        assert!(seen.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 3), "{fourcc:?}: {seen:?}");
    }
}

#[test]
#[ignore = "needs tests/camera/guest"]
fn an_unplugged_camera_is_found_again_under_another_number() {
    // As udev would.
    let link = "/dev/v4l/by-id/usb-vivid-video-index0";
    std::fs::create_dir_all("/dev/v4l/by-id").unwrap();
    for source in [VIVID, "auto"] {
        symlink(VIVID, link).unwrap();
        let mut camera = capture(source);
        reach(&mut camera, State::Live);

        tell_the_driver("unbind");
        std::fs::remove_file(link).unwrap();
        reach(&mut camera, State::Unplugged);
        tell_the_driver("bind");
        std::fs::rename(VIVID, "/dev/video20").unwrap();
        symlink("/dev/video20", link).unwrap();

        assert!(reach(&mut camera, State::Live).restarts >= 1);
        std::fs::rename("/dev/video20", VIVID).unwrap();
        std::fs::remove_file(link).unwrap();
    }
}

#[test]
#[ignore = "needs tests/camera/guest"]
fn a_camera_that_stalls_freezes_or_goes_dark_is_reported_and_recovers() {
    let mut camera = capture(VIVID);
    reach(&mut camera, State::Live);
    let (no_text, all_black) = (2, 5);
    for (control, value, state) in [
        ("Percentage of Dropped Buffers", 100, State::Stalled),
        ("OSD Text Mode", no_text, State::Frozen),
        ("Test Pattern", all_black, State::Dark),
    ] {
        if state == State::Dark {
            set("OSD Text Mode", no_text);
        }
        set(control, value);
        assert!(reach(&mut camera, state).detail.is_some());
        set(control, 0);
        set("OSD Text Mode", 0);
        reach(&mut camera, State::Live);
    }
}

#[test]
#[ignore = "needs tests/camera/guest"]
fn a_damaged_frame_is_counted() {
    let mut camera = capture(VIVID);
    let before = reach(&mut camera, State::Live).dropped;
    set("Inject V4L2_BUF_FLAG_ERROR", 0);
    frames(&mut camera, 30);
    assert!(camera.control().status().dropped > before);
}

#[test]
#[ignore = "needs tests/camera/guest"]
fn privacy_hands_the_device_back_to_the_kernel() {
    let (mut first, mut second) = (capture(VIVID), capture(VIVID));
    reach(&mut first, State::Live);
    assert!(
        reach(&mut second, State::Failed).detail.unwrap().contains("in use by another program")
    );
    first.control().set_private(true);
    reach(&mut second, State::Live);
}

#[test]
#[ignore = "needs tests/camera/guest"]
fn an_analogue_input_is_refused() {
    let choose = |input| {
        assert!(
            Command::new("v4l2-ctl").args(["-d", VIVID, "-i", input]).status().unwrap().success()
        );
    };
    let (webcam, s_video) = ("0", "2");
    choose(s_video);
    let detail = reach(&mut capture(VIVID), State::Failed).detail.unwrap();
    choose(webcam);
    assert!(detail.contains("not square"), "{detail}");
}

#[test]
#[ignore = "needs tests/camera/guest"]
fn devices_that_cannot_be_read_are_named_with_a_remedy() {
    for (path, words) in [(MULTI_PLANAR, "`picamera` or `jetson`"), ("/dev/null", "not a camera")] {
        let detail = reach(&mut capture(path), State::Failed).detail.unwrap();
        assert!(detail.contains(path) && detail.contains(words), "{detail}");
    }
}
