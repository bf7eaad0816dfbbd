//! Ribbon cameras, with scripts that write pictures and times as the makers' programs do.

use std::os::unix::fs::PermissionsExt;

use crate::doctor::Chart;

/// Grey pictures at 25 a second, though 30 are asked for. `report` prints the time `s` of each.
fn film(pictures_fd: u8, report: &str) -> String {
    format!(
        "pictures, began = os.fdopen({pictures_fd}, 'wb'), time.monotonic()
for n in range(9999):
    s = n / 25
    time.sleep(max(0, began + s - time.monotonic()))
    pictures.write(bytes([128]) * (128 * 96 * 3 // 2))
    pictures.flush()
    {report}"
    )
}

fn chart(source: &str, program: &str, python: &str) -> Chart {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join(program);
    std::fs::write(&path, format!("#!/usr/bin/env python3\nimport os, sys, time\n{python}"))
        .unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    let camera = format!("camera = {{ source = '{source}', width = 128, height = 96 }}");
    Chart::of(dir.path(), &format!("{camera}\nmodels.dir = 'nowhere'"))
}

#[test]
fn a_pis_pictures_are_in_full_range_and_timed_by_its_own_list() {
    let start = "times = open(sys.argv[sys.argv.index('--save-pts') + 1], 'w')
print('# timecode format v2', file=times)\n";
    let film = film(1, "print(f'{1000 * s:.3f}', file=times, flush=True)");
    chart("picamera", "rpicam-vid", &format!("{start}{film}"))
        .assert("ok", "camera", "128 x 96")
        .assert("ok", "frame rate", "25 frames")
        .assert("ok", "light", "50%");
}

#[test]
fn a_jetsons_chatter_stays_out_of_its_pictures() {
    let report = "print(f'/GstPipeline:pipeline0/GstIdentity:identity0: last-message = chain   \
        ******* (identity0:sink) (18432 bytes, dts: none, pts: 0:00:{s:012.9f}, duration: none)', flush=True)";
    chart(
        "jetson",
        "gst-launch-1.0",
        &format!("print('GST_ARGUS: Starting')\n{}", film(3, report)),
    )
    .assert("ok", "frame rate", "25 frames")
    .assert("ok", "light", "51%");
}

#[test]
fn the_programs_own_complaint_is_passed_on() {
    chart("picamera", "rpicam-vid", "sys.exit('ERROR: *** no cameras available ***')").assert(
        "FAIL",
        "camera",
        "no cameras available ***); power off and reseat",
    );
}
