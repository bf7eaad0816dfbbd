//! `gaitd calibrate`, as an installer uses it in a browser.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use gaitd::calibration::CameraFile;
use gaitd::gait::Camera;
use gaitd::sim::{Action, Actor, Person, Scene, Start, Viewpoint};
use nalgebra::{Point2, Point3};
use serde_json::json;
use tempfile::tempdir;

use crate::clips::clip;
use crate::room::{SIZE, film, scene};
use crate::support::browser::Browser;
use crate::support::process::{Process, gaitd, refusal_of};
use crate::support::{http, wait_for, wait_until};

/// Opposite corners of a box in the picture.
const BEDSIDE_M: [[f64; 2]; 2] = [[1.0, 0.2], [2.5, 1.2]];

/// The running command, and the link that it printed.
fn calibrate(video: &Path, target: &Path) -> (Process, String) {
    let mut command = gaitd();
    command.args(["calibrate", "--port", "0", "--source"]).arg(video).arg("--camera").arg(target);
    command.env("SUDO_USER", "pi").env("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 22");
    let mut process = Process::start(&mut command);
    let link = wait_for("the link", || {
        assert!(process.is_running());
        let output = Some(process.output()).filter(|output| output.contains("Ctrl-C"))?;
        output.split_whitespace().find(|word| word.starts_with("http://")).map(String::from)
    });
    (process, link)
}

/// Presses at one pixel of the picture and lets go at another.
fn drag(browser: &Browser, from: Point2<f64>, to: Point2<f64>) {
    let move_to = |pixel: Point2<f64>| {
        let at = browser.evaluate(&format!(
            "new DOMPoint({}, {}).matrixTransform(picture.getScreenCTM()).toJSON()",
            pixel.x, pixel.y
        ));
        let [x, y] = ["x", "y"].map(|axis| at[axis].as_f64().unwrap().round() as i64);
        json!({"type": "pointerMove", "x": x, "y": y, "duration": 0})
    };
    let [down, up] = ["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0}));
    let actions = [move_to(from), down, move_to(to), up];
    browser.call(
        "actions",
        json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]}),
    );
}

/// A wide lens in a corridor. Someone comes, stands, walks a distance, stands and goes.
fn check_walk() -> (Scene, f64) {
    let (walk, stand) =
        (|distance_m| Action::Walk { distance_m }, Action::Wait { duration_s: 1.6 });
    let script = [walk(0.8), stand.clone(), walk(3.0), stand, walk(0.8)];
    let start = Start { floor_m: [-2.6, 0.0], time_s: 0.2, ..Start::default() };
    let actor = Actor::new(Person::adult(1), start, &script, 1);
    let stands = actor.motion.phases().iter().filter(|phase| phase.action == "wait");
    let places_m: Vec<f64> = stands.map(|it| actor.skeleton(it.end_s - 0.3).mid_hip().x).collect();
    let mut scene = scene(Viewpoint::Corridor, vec![actor], 15.0);
    scene.camera.barrel = 0.2;
    (scene, places_m[1] - places_m[0])
}

#[test]
fn an_installer_marks_the_floor_checks_it_by_walking_and_saves() {
    let (dir, (scene, taped_m)) = (tempdir().unwrap(), check_walk());
    let (video, target) = (film(&scene, dir.path(), "room.mp4"), dir.path().join("camera.toml"));
    let (mut command, link) = calibrate(&video, &target);
    let browser = Browser::start();
    // The installer's origin is a corner of the room's 4 m by 1.6 m.
    let pixel =
        |[x, y]: [f64; 2]| scene.camera.project(Point3::new(x - 2.0, y - 0.8, 0.0), 0.0).unwrap();
    let mark = |place| drag(&browser, pixel(place), pixel(place));
    let has_grid = || browser.evaluate("grid.getAttribute('d').length > 0") == true;
    browser.open(&link);
    browser.wait_for_text("Click mark 1");
    browser.screenshot("calibrate-start");

    [[0.0, 0.0], [4.0, 0.0], [4.0, 1.6], [-1.0, 1.6]].into_iter().for_each(mark);
    drag(&browser, pixel([-1.0, 1.6]), pixel([0.0, 1.6]));
    let dragged_x = || browser.evaluate("handles.lastChild.lastChild.getBBox().x").as_f64();
    let (before, right) = (dragged_x(), "\u{e014}");
    let keys = ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": right}));
    browser.call("actions", json!({"actions": [{"type": "key", "id": "keys", "actions": keys}]}));
    assert!(dragged_x() > before, "the arrow keys do not move the mark");
    browser.wait_for_text("Type the rectangle's length and width");
    browser.fill("#length", "400");
    browser.fill("#width", "160");
    browser.wait_for_text("Type the distances in metres");
    assert!(!has_grid());
    browser.fill("#length", "4");
    browser.fill("#width", "1,6");
    browser.wait_for_text("not fitted");
    for (row, place) in (5..).zip([[2.0, 0.0], [2.0, 1.6], [3.0, 0.8], [-1.0, 0.8]]) {
        mark(place);
        browser.wait_for_text(&format!("Type where mark {row} lies"));
        for (cell, metres) in (1..).zip(place) {
            let field = format!("#rows tr:nth-child({row}) td:nth-of-type({cell}) input");
            browser.fill(&field, &metres.to_string());
        }
    }
    browser.call("refresh", json!({}));
    browser.wait_for_text("Fit error");
    assert!(has_grid() && !browser.text().contains("not fitted"));
    browser.screenshot("calibrate-marks");

    browser.click("#marks .primary");
    drag(&browser, [20.0, 20.0].into(), [120.0, 90.0].into());
    browser.wait_for_text("Zone 1");
    browser.screenshot("calibrate-zones");

    browser.click("#zones .primary");
    drag(&browser, [200.0, 5.0].into(), [260.0, 30.0].into());
    browser.wait_for_text("That is no floor beside a bed");
    drag(&browser, pixel(BEDSIDE_M[0]), pixel(BEDSIDE_M[1]));
    browser.element("#bed-list input");
    let rename = |name: &str| {
        let input = "document.querySelector('#bed-list input')";
        browser.evaluate(&format!("Object.assign({input}, {{value: {name:?}}}).onchange()"));
    };
    rename("by the window");
    browser.wait_for_text("with no space");
    rename("12b");
    browser.wait_for_text("Bed 12b");
    browser.screenshot("calibrate-beds");

    browser.click("#beds .primary");
    browser.fill("#taped", &format!("{:.2}", 1.1 * taped_m));
    browser.click("#start");
    browser.wait_for_text("No walk agreed with the tape");
    browser.screenshot("calibrate-disagrees");
    browser.fill("#taped", &format!("{taped_m:.2}"));
    browser.click("#start");
    browser.wait_for_text("which agrees with the tape");
    browser.wait_for_text("Walking speed");
    browser.screenshot("calibrate-agrees");
    assert!(!target.exists());
    browser.click("#save");
    browser.wait_for_text("You can close this page");
    assert_eq!(browser.errors(), [""; 0]);

    assert!(command.wait().success());
    assert!(command.output().contains("The check walk measured"), "{}", command.output());
    let file = CameraFile::read(&target).unwrap();
    let camera = Camera::from_marks(&file).unwrap();
    assert_eq!((file.image_size, file.floor_points.len(), file.scene.is_some()), (SIZE, 8, true));
    assert!(file.ignored_zones[0].contains([70.0, 50.0]));
    let [bed] = &file.beds[..] else { panic!("{:?}", file.beds) };
    assert_eq!(bed.name.as_str(), "12b");
    for (corner, drawn) in [0, 2].into_iter().zip(BEDSIDE_M) {
        assert!((Point2::from(bed.floor_m[corner]) - Point2::from(drawn)).norm() < 0.1, "{bed:?}");
    }
    assert!((camera.position().z - 2.2).abs() < 0.05 && camera.barrel() > 0.05, "{camera:?}");
    let seen = camera.floor_point(pixel([1.0, 1.0])).unwrap();
    assert!((seen - Point2::new(1.0, 1.0)).norm() < 0.03, "{seen}");

    // A second run starts from the saved marks, and says when nothing has checked them.
    let (mut command, link) = calibrate(&video, &target);
    browser.open(&link);
    browser.wait_for_text("Fit error");
    browser.wait_for_text("Bed 12b");
    browser.click("#retake");
    wait_until("a new picture", || browser.evaluate("still.getAttribute('href')") == "still.jpg?1");
    browser.click("nav [data-step=check]");
    browser.click("#save");
    assert!(
        command.wait().success() && command.output().contains("No check walk has confirmed it")
    );
    let again = CameraFile::read(&target).unwrap();
    assert_eq!((again.floor_points, again.beds), (file.floor_points, file.beds));
}

#[test]
fn the_picture_is_served_only_through_the_link_and_only_while_the_command_runs() {
    let dir = tempdir().unwrap();
    let (mut command, link) =
        calibrate(&clip(dir.path(), "room.mp4", ""), &dir.path().join("new.toml"));
    let port = url::Url::parse(&link).unwrap().port().unwrap();
    assert!(command.output().contains(&format!("ssh -N -L {port}:127.0.0.1:{port} pi@192.0.2.7")));

    let still = http().get(format!("{link}still.jpg")).call().unwrap();
    assert_eq!(still.headers()["content-type"], "image/jpeg");
    assert_eq!(still.headers()["cache-control"], "no-store");
    for path in ["", "still.jpg", "0123456789abcdef01234567/still.jpg"] {
        assert_eq!(
            http().get(format!("http://127.0.0.1:{port}/{path}")).call().unwrap().status(),
            404
        );
    }
    // Another loopback address is free only if the page is not served on every address.
    assert!(!cfg!(target_os = "linux") || TcpListener::bind(("127.0.0.2", port)).is_ok());

    assert_eq!(command.terminate().code(), Some(1));
    assert!(command.log().contains("nothing was saved"));
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1, "more than the recording is on disk");
}

#[test]
fn what_would_fail_at_the_end_is_refused_at_the_start() {
    let dir = tempdir().unwrap();
    let video = clip(dir.path(), "room.mp4", "");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    for (target, port, cause) in [
        ("absent/camera.toml", 0, "cannot write absent/camera.toml"),
        ("room.mp4", 0, "To start afresh, delete it"),
        ("camera.toml", taken.local_addr().unwrap().port(), "choose another with --port"),
    ] {
        let mut command = gaitd();
        command.current_dir(&dir).args([
            "calibrate",
            "--camera",
            target,
            "--port",
            &port.to_string(),
        ]);
        let refusal = refusal_of(command.arg("--source").arg(&video));
        assert!(refusal.contains(cause), "{refusal}");
    }
}
