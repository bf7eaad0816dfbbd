//! The camera file as people write it, and the camera that its marks give.

use gaitd::calibration::{CameraFile, FloorPoint};
use gaitd::gait::{Camera, MarksError};
use gaitd::sim::{self, Viewpoint};
use nalgebra::{Point2, Point3};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const CLEAN: &str = "image_size = [1280, 720]
[[floor_point]]
pixel = [76.0, 656.0]
floor_m = [0.0, 0.0]
[[floor_point]]
pixel = [1204.0, 656.0]
floor_m = [4.0, 0.0]
[[floor_point]]
pixel = [1024.0, 561.0]
floor_m = [4.0, 1.5]
[[floor_point]]
pixel = [256.0, 561.0]
floor_m = [0.0, 1.5]
";

fn camera_from(bytes: impl AsRef<[u8]>) -> Result<Camera, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let file = CameraFile::read(file.path()).map_err(|error| format!("{error:#}"))?;
    Camera::from_marks(&file).map_err(|error| error.to_string())
}

#[test]
fn a_file_from_windows_or_with_whole_numbers_gives_the_same_camera() {
    let clean = camera_from(CLEAN).unwrap();
    assert_eq!(camera_from(format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"))), Ok(clean.clone()));
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(camera_from(utf16), Ok(clean.clone()));
    assert_eq!(camera_from(CLEAN.replace(".0", "")), Ok(clean));
}

#[test]
fn each_kind_of_bad_file_is_refused_with_its_cause() {
    let three_marks = &CLEAN[..CLEAN.rfind("[[").unwrap()];
    let in_centimetres = CLEAN.replace("[4.0", "[400").replace("1.5", "150");
    let crossed = CLEAN.replace("[4.0, 1.5]", "[0, 1.5]").replace("[0.0, 1.5]", "[4, 1.5]");
    let bed = |corners| format!("{CLEAN}[[bed]]\nname = '4'\nfloor_m = [{corners}]");
    for (text, cause) in [
        ("", "missing field `image_size`"),
        (three_marks, "it has 3 floor marks"),
        (&CLEAN.replace("1.5", "0.0"), "lie in a line"),
        (&CLEAN.replace("561.0", "656.0"), "lie in a line"),
        (&CLEAN.replace("[0.0, 1.5]", "[2.0, 0.0]"), "lie in a line"),
        (&crossed, "fit no camera"),
        (&in_centimetres, "check that floor_m is in metres"),
        (&CLEAN.replace("1.5", "1,5"), "with a point for decimals"),
        (&CLEAN.replace("1204.0", "12040"), "floor mark 2 lies outside"),
        (&CLEAN.replace("1024.0", "nan"), "floor mark 3 lies outside"),
        (&CLEAN.replace("1280", "0"), "width and height in pixels"),
        (&CLEAN.replace("1280", "1048576"), "width and height in pixels"),
        (&CLEAN.replace("floor_m", "floor_cm"), "unknown field `floor_cm`"),
        (&format!("barrel = 15\n{CLEAN}"), "is no lens's"),
        (&format!("version = 2\nlens = 'new'\n{CLEAN}"), "upgrade gaitd"),
        (&format!("{CLEAN}[[ignore]]\npixels = [[1, 1], [90, 90]]"), "zone 1 is no polygon"),
        (&format!("{CLEAN}[[ignore]]\npixels = [[0.5, 0], [1, 0], [1, 1]]"), "corners in pixels"),
        (&bed("[0, 0], [150, 0], [150, 200], [0, 200]"), "bed 4 measures 150.0 by 200.0 m"),
        (&bed("[0, 0], [1.5, 0], [0, 2], [1.5, 2]"), "bed 4 crosses itself"),
        (&format!("barrel = 0,15\n{CLEAN}"), "decimals take a point"),
        (&format!("{CLEAN}[[bed]]\nname = “4”"), "curly quotes"),
        (&format!("{CLEAN}{}", " ".repeat(1 << 20)), "over 1 MB"),
    ] {
        let refusal = camera_from(text).expect_err(cause);
        assert!(refusal.contains(cause), "not `{cause}` but: {refusal}");
    }
    assert!(camera_from(b"# Salle \xe9").unwrap_err().contains("save it as UTF-8"));
}

#[test]
fn another_resolution_is_scaled_and_another_shape_refused() {
    let camera = camera_from(CLEAN).unwrap();
    let small = camera.for_image([854, 480]).unwrap();
    let mark = small.floor_point(Point2::new(1024.0, 561.0) * 480.0 / 720.0).unwrap();
    assert!((mark - Point2::new(4.0, 1.5)).norm() < 0.02, "{mark}");
    for size in [[720, 1280], [1280, 960], [1280, 736]] {
        assert!(matches!(camera.for_image(size), Err(MarksError::Shape { .. })));
    }
}

/// Eight marks, each clicked up to a pixel off.
fn clicked(truth: &sim::Camera, seed: u64) -> CameraFile {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let places = [-2.0, -0.7, 0.7, 2.0].into_iter().flat_map(|x| [[x, -0.8], [x, 0.8]]);
    let marks = places.map(|floor_m| {
        let pixel = truth.project(Point3::new(floor_m[0], floor_m[1], 0.0), 0.0).unwrap();
        FloorPoint { pixel: pixel.map(|at| at + random.random_range(-1.0..1.0)).into(), floor_m }
    });
    CameraFile::new(truth.image_size, marks.collect())
}

#[test]
fn shaky_clicks_give_true_distances_through_plain_and_wide_lenses() {
    for viewpoint in [Viewpoint::Side, Viewpoint::Corridor, Viewpoint::Oblique] {
        for (seed, barrel) in (0..12).zip([0.0, 0.15, 0.3].into_iter().cycle()) {
            let truth = sim::Camera { barrel, ..sim::Camera::new(viewpoint) };
            let camera = Camera::from_marks(&clicked(&truth, seed)).unwrap();
            let ankle = |x| {
                let pixel = truth.project(Point3::new(x, 0.0, 0.09), 0.0).unwrap();
                camera.point_at_height(pixel, 0.09).unwrap()
            };
            let walked_m = (ankle(2.0) - ankle(-2.0)).norm();
            assert!((walked_m - 4.0).abs() < 0.04, "{viewpoint:?}, {barrel}: {walked_m}");
        }
    }
}

#[test]
fn the_mark_that_was_mistyped_is_the_one_named() {
    for viewpoint in [Viewpoint::Side, Viewpoint::Corridor] {
        for mistyped in 0..8 {
            let mut file = clicked(&sim::Camera::new(viewpoint), 1);
            file.floor_points[mistyped].floor_m[0] += 1.0;
            assert_eq!(Camera::from_marks(&file), Err(MarksError::NoFit { worst: mistyped + 1 }));
        }
    }
}
