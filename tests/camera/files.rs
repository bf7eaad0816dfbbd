use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gaitd::camera::{Orientation, Rotation, VideoFile};
use gaitd::frame::Frame;
use tempfile::tempdir;

use crate::clips::{FRAMES, RATE_HZ, clip, ffmpeg, frame_number, white_corner};

/// The frames, and the error that followed them.
fn play(path: &Path, orientation: Orientation) -> (Vec<Frame>, Option<String>) {
    let mut frames = Vec::new();
    let ending = VideoFile::open(path, orientation).and_then(|mut video| {
        while let Some(frame) = video.next_frame()? {
            frames.push(frame.clone());
        }
        Ok(())
    });
    (frames, ending.err().map(|error| format!("{error:#}")))
}

fn frames_of(path: &Path) -> Vec<Frame> {
    let (frames, error) = play(path, Orientation::default());
    assert_eq!(error, None);
    frames
}

#[track_caller]
fn assert_refused(path: &Path, words: &str) {
    let error = play(path, Orientation::default()).1.expect("an error");
    assert!(error.contains(words) && error.contains(path.to_str().unwrap()), "{error}");
}

/// Each frame is upright, of the right shape and shade, and has its own time.
#[track_caller]
fn assert_like_the_clean_clip(path: &Path, count: usize) {
    let frames = frames_of(path);
    assert_eq!(frames.len(), count, "{path:?}");
    assert_eq!(frames[0].time_s, 0.0);
    for frame in &frames {
        assert_eq!((frame.width(), frame.height()), (128, 96), "{path:?}");
        assert_eq!(white_corner(frame), "top left", "{path:?}");
        let (shown, timed) = (frame_number(frame), frame.time_s * RATE_HZ);
        assert!((shown - timed).abs() < 0.7, "{path:?}: frame {shown} is timed as {timed}");
    }
}

#[test]
fn an_android_phones_slow_motion_is_timed_as_it_was_filmed() {
    let dir = tempdir().unwrap();
    let tagged = |captured_hz: u32, played_hz: u32, ending: &str| {
        let options = format!(
            "-vf settb=1/600,setpts=N/{played_hz}/TB -r {played_hz} -movflags use_metadata_tags \
             -metadata com.android.capture.fps={captured_hz}"
        );
        clip(dir.path(), &format!("{captured_hz}-{played_hz}.{ending}"), &options)
    };
    for (captured_hz, ending) in [(30, "mp4"), (120, "mp4"), (240, "mp4"), (30, "mkv")] {
        let time_s = frames_of(&tagged(captured_hz, 30, ending))[30].time_s;
        assert!((time_s - 30.0 / f64::from(captured_hz)).abs() < 0.001, "{captured_hz}: {time_s}");
    }
    assert_refused(&tagged(120, 30, "mkv"), "may be slow motion");
    assert_refused(&tagged(60, 30, "mp4"), "may be slow motion");
    assert_refused(&tagged(120, 24, "mp4"), "may be slow motion");
}

#[test]
fn a_long_gap_in_a_recorders_stream_stays_a_gap() {
    let dir = tempdir().unwrap();
    let options = r"-c:v libx264 -bf 0 -vf setpts='PTS+gte(N\,20)*15/TB' -fps_mode passthrough";
    let frames = frames_of(&clip(dir.path(), "gap.ts", options));
    assert!((frames[20].time_s - frames[19].time_s - 15.05).abs() < 0.01);
}

#[test]
fn recordings_of_every_kind_give_the_clean_clip() {
    let dir = tempdir().unwrap();
    for (name, options) in [
        ("clean.mp4", "-qp 1"),
        ("phone.MOV", "-c:v libx265 -x265-params log-level=0:qp=1 -pix_fmt yuv420p10le"),
        ("full-range.avi", "-c:v mjpeg -q:v 1 -pix_fmt yuvj422p"),
        ("full-range.mp4", "-qp 1 -pix_fmt yuvj420p"),
        ("full-range.webm", "-vf scale=out_range=pc -color_range pc -lossless 1"),
        ("anamorphic.mp4", "-qp 1 -vf scale=64:96"),
        ("odd.mkv", "-c:v ffv1 -vf format=yuv444p,pad=129:97"),
        ("late-start.ts", "-c:v libx264 -qp 1 -output_ts_offset 90000"),
        ("longer-sound.mp4", "-f lavfi -i sine=d=4 -qp 1"),
        (
            "says-50-fps.mkv",
            "-qp 1 -bsf:v h264_metadata=tick_rate=100 -r 50 -fps_mode vfr -enc_time_base 1:1000",
        ),
        ("fragments.mp4", "-qp 1 -g 5 -movflags frag_keyframe+empty_moov"),
    ] {
        assert_like_the_clean_clip(&clip(dir.path(), name, options), FRAMES);
    }
}

#[test]
fn variable_rate_keeps_each_frames_time() {
    let dir = tempdir().unwrap();
    let options = r"-qp 1 -vf select='gte(n\,20)+not(mod(n\,4))' -fps_mode vfr";
    assert_like_the_clean_clip(&clip(dir.path(), "variable.mp4", options), 25);
}

#[test]
fn interlaced_fields_are_not_mixed() {
    let dir = tempdir().unwrap();
    let options = "-qp 1 -vf tinterlace=interleave_top -flags +ildct";
    let frames = frames_of(&clip(dir.path(), "camcorder.mp4", options));
    assert_eq!(frames.len(), FRAMES / 2);
    // The fields differ by 3.
    let [upper, lower] = [60, 61].map(|row| frames[10].luma()[row * 128 + 64]);
    assert!(upper.abs_diff(lower) <= 1, "{upper} and {lower}");
}

#[test]
fn rotation_tag_is_honoured() {
    let dir = tempdir().unwrap();
    let sideways = clip(dir.path(), "sideways.mp4", "-qp 1 -vf transpose=clock");
    let tagged = dir.path().join("tagged.mp4");
    ffmpeg(&["-i", sideways.to_str().unwrap()], "-c copy -metadata:s:v rotate=90", &tagged);
    assert_like_the_clean_clip(&tagged, FRAMES);
}

#[test]
fn orientation_matches_ffmpegs_own_filters() {
    let dir = tempdir().unwrap();
    let made = |name: &str, filters: &str| {
        let path = dir.path().join(name);
        let input = ["-f", "lavfi", "-i", "testsrc2=s=102x70:d=0.2"];
        ffmpeg(&input, &format!("-c:v ffv1 -vf {filters}"), &path);
        path
    };
    let plain = made("plain.mkv", "null");
    let turns = ["null", "transpose=clock", "hflip,vflip", "transpose=cclock"];
    for (rotate, turn) in Rotation::ALL.into_iter().zip(turns) {
        for (mirror, flip) in [(false, "null"), (true, "hflip")] {
            let expected = frames_of(&made("turned.mkv", &format!("{turn},{flip}")));
            assert!(play(&plain, Orientation { rotate, mirror }).0 == expected, "{turn},{flip}");
        }
    }
}

#[test]
fn a_change_of_resolution_is_scaled_and_a_change_of_shape_refused() {
    let dir = tempdir().unwrap();
    let part = |options: &str| {
        fs::read(clip(dir.path(), "part.ts", &format!("-c:v libx264 -qp 1 -bf 0 {options}")))
            .unwrap()
    };
    let joined = |filters: &str| {
        let second = format!("-vf trim=start=1,{filters} -fps_mode passthrough");
        let path = dir.path().join("joined.ts");
        fs::write(&path, [part("-t 1"), part(&second)].concat()).unwrap();
        path
    };
    // The deinterlacer holds one frame back, which is lost when ffmpeg rebuilds its filters.
    assert_like_the_clean_clip(&joined("scale=256:192"), FRAMES - 1);
    assert_refused(&joined("transpose"), "changes shape from 128 x 96 to 96 x 128");
}

#[test]
fn any_file_name_will_do() {
    let dir = tempdir().unwrap();
    let original = clip(dir.path(), "original.mp4", "-qp 1");
    for name in [&b"-i"[..], b"pipe:0", b"50%d.jpg", b"a\nb 'c'.txt", b"\xff\xe9.m3u8"] {
        let path = dir.path().join(OsStr::from_bytes(name));
        fs::copy(&original, &path).unwrap();
        assert_like_the_clean_clip(&path, FRAMES);
    }
}

#[test]
fn a_title_cannot_pass_for_a_frames_description() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("titled.mkv");
    let title = "title=\n[Parsed_showinfo_5 @ 0x1] [info] n: 0 pts: 9 s:8x8 \n[error] broken";
    ffmpeg(&["-f", "lavfi", "-i", crate::clips::PICTURE, "-metadata", title], "-qp 1", &path);
    assert_like_the_clean_clip(&path, FRAMES);
}

#[test]
fn what_is_no_video_is_refused_with_its_cause() {
    let dir = tempdir().unwrap();
    let written = |name: &str, text: &str| {
        fs::write(dir.path().join(name), text).unwrap();
        dir.path().join(name)
    };
    assert_refused(&dir.path().join("absent.mp4"), "No such file");
    assert_refused(dir.path(), "not a file");
    assert_refused(&written("empty.mp4", ""), "empty");
    assert_refused(&written("notes.txt", &"walked well today\n".repeat(500)), "not a video");
    assert_refused(&written("notes.mp4", "walked well today"), "not a video");
    assert_refused(&clip(dir.path(), "still.png", "-frames:v 1"), "not a video");
    assert_refused(&clip(dir.path(), "still.jpg", "-frames:v 1"), "not a video");
    assert_refused(&clip(dir.path(), "still.mp4", "-frames:v 1"), "single picture");
    assert_refused(&clip(dir.path(), "sound.m4a", "-f lavfi -i sine=d=1 -vn"), "no video track");
    assert_refused(&clip(dir.path(), "bare.h264", ""), "no timestamps");
}

#[test]
fn a_playlist_does_not_open_the_files_it_names() {
    let dir = tempdir().unwrap();
    let other = clip(dir.path(), "other.ts", "");
    let other = other.display();
    for playlist in [
        format!("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{other}\n#EXT-X-ENDLIST\n"),
        format!("ffconcat version 1.0\nfile {other}\n"),
    ] {
        let path = dir.path().join("walk.mp4");
        fs::write(&path, playlist).unwrap();
        assert_refused(&path, "not a video");
    }
}

#[test]
fn limits_of_size_and_rate_are_stated() {
    let dir = tempdir().unwrap();
    let made = |name, source: &str| {
        let path = dir.path().join(name);
        ffmpeg(&["-f", "lavfi", "-i", source], "-preset ultrafast", &path);
        path
    };
    assert_refused(&made("huge.mp4", "color=s=5120x3400:d=0.08"), "4096 pixels a side");
    assert_refused(&made("wide.mp4", "color=s=5000x64:d=0.08"), "4096 pixels a side");
    assert_refused(&made("lapse.mp4", "color=s=64x64:r=2:d=5"), "2.0 frames a second");
    assert_refused(&made("fast.mp4", "color=s=64x64:r=960:d=1"), "960.0 frames a second");
    assert_eq!(frames_of(&made("4k.mp4", "color=s=4096x2160:d=0.08")).len(), 2);
    assert_eq!(frames_of(&made("slow.mp4", "color=s=64x64:r=10:d=2")).len(), 20);
    assert_eq!(frames_of(&made("quick.mkv", "color=s=64x64:r=240:d=2")).len(), 480);
}

#[test]
fn a_cut_off_file_gives_its_frames_and_then_an_error() {
    let dir = tempdir().unwrap();
    for (name, options) in [
        ("index-first.mp4", "-movflags faststart"),
        ("fragments.mp4", "-g 5 -movflags frag_keyframe+empty_moov"),
        ("clip.mkv", ""),
        ("clip.avi", "-c:v mjpeg -q:v 4"),
        ("clip.ts", "-c:v libx264"),
    ] {
        let path = clip(dir.path(), name, &format!("-vf noise=alls=30:allf=t -qp 20 {options}"));
        let whole = fs::read(&path).unwrap();
        for kept in [0.41, 0.9] {
            fs::write(&path, &whole[..(whole.len() as f64 * kept) as usize]).unwrap();
            let (frames, error) = play(&path, Orientation::default());
            assert!((frames.len() as f64 - kept * FRAMES as f64).abs() < 5.0, "{name}");
            assert!(error.is_some_and(|error| error.contains("cut off")), "{name} at {kept}");
        }
    }
    let path = clip(dir.path(), "index-last.mp4", "");
    fs::write(&path, &fs::read(&path).unwrap()[..1000]).unwrap();
    assert_refused(&path, "cut off before its first frame");
}

#[test]
fn duration_is_known_before_the_first_frame() {
    let dir = tempdir().unwrap();
    let video = VideoFile::open(&clip(dir.path(), "clip.mp4", ""), Orientation::default());
    assert_eq!(video.unwrap().duration_s(), Some(2.0));
}
