//! Reads recorded skeletons and joint curves, for the simulator's body to play.

use std::path::Path;

use anyhow::{Result, ensure};
use nalgebra::Point3;

use super::sheet::{self, Row};
use crate::assessment::{LegJoint, Side};
use crate::sim::{JointCurves, Posture};

/// Of the thigh of a toddler and of a giant. Outside it, the unit is not the metre.
const THIGH_RANGE_M: std::ops::Range<f64> = 0.1..0.9;
const LONGEST_S: f64 = 600.0;
/// Rows that are further apart were timed in frames or in hundredths.
const LONGEST_FRAME_S: f64 = 0.2;
const FEWEST_CURVE_POINTS: usize = 11;

/// At least two postures, in order of time.
pub fn read_skeleton(path: &Path) -> Result<Vec<Posture>> {
    let mut last_s = f64::MIN;
    let postures = sheet::read(path, "time_s", |row| {
        let posture = posture(row)?;
        ensure!(posture.time_s > last_s, "`time_s` must rise from row to row");
        last_s = posture.time_s;
        let [hip, knee, _] = posture.legs[0];
        let thigh_m = (hip - knee).norm();
        ensure!(
            THIGH_RANGE_M.contains(&thigh_m),
            "the left thigh is {thigh_m:.2} long; give positions in metres"
        );
        Ok(posture)
    })?;
    let (name, first) = (path.display(), &postures[0]);
    let duration_s = last_s - first.time_s;
    ensure!(
        (0.5..=LONGEST_S).contains(&duration_s),
        "{name} lasts {duration_s:.1} s; give one walk of 0.5 to {LONGEST_S} s, timed in seconds"
    );
    let frame_s = duration_s / (postures.len() - 1) as f64;
    ensure!(
        frame_s <= LONGEST_FRAME_S,
        "the rows of {name} are {frame_s:.1} s apart; give `time_s` in seconds"
    );
    let trunk = first.arms[0][0] - first.legs[0][0];
    ensure!(trunk.normalize().z > 0.5, "in {name} the walker is not upright; z must point up");
    Ok(postures)
}

fn posture(row: &Row) -> Result<Posture> {
    let point = |name: &str| {
        let [x, y, z] = ["x", "y", "z"].map(|axis| row.number(&format!("{name}_{axis}")));
        anyhow::Ok(Point3::new(x?, y?, z?))
    };
    let pair = |joint: &str| {
        anyhow::Ok([point(&format!("left_{joint}"))?, point(&format!("right_{joint}"))?])
    };
    let limbs = |joints: [&str; 3]| {
        let [root, middle, end] = joints.map(pair);
        let joints = [root?, middle?, end?];
        anyhow::Ok([0, 1].map(|side| joints.map(|pair| pair[side])))
    };
    Ok(Posture {
        time_s: row.number("time_s")?,
        head: row.has("head_x").then(|| point("head")).transpose()?,
        arms: limbs(["shoulder", "elbow", "wrist"])?,
        legs: limbs(["hip", "knee", "ankle"])?,
        toes: pair("toe")?,
        heels: row.has("left_heel_x").then(|| pair("heel")).transpose()?,
    })
}

pub fn read_curves(path: &Path, cadence_per_min: f64) -> Result<JointCurves> {
    let mut legs: [[Vec<f64>; 3]; 2] = Default::default();
    let rows = sheet::read(path, "left_hip", |row| {
        let joints = Side::BOTH.into_iter().flat_map(LegJoint::of);
        for (curve, joint) in legs.iter_mut().flatten().zip(joints) {
            let angle_deg = row.number(&joint.to_string())?;
            ensure!(
                angle_deg.abs() <= 150.0,
                "`{joint}` is {angle_deg}; give degrees from -150 to 150"
            );
            curve.push(angle_deg);
        }
        Ok(())
    })?;
    ensure!(
        rows.len() >= FEWEST_CURVE_POINTS,
        "{} has {} rows; give at least {FEWEST_CURVE_POINTS}, evenly from 0 to 100% of the gait cycle",
        path.display(),
        rows.len()
    );
    ensure!(
        legs.iter().flatten().flatten().any(|angle| angle.abs() > std::f64::consts::PI),
        "no angle in {} is above 3.2; give degrees, not radians",
        path.display()
    );
    Ok(JointCurves { legs, cadence_per_min })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_file<T>(text: &str, read: impl Fn(&Path) -> Result<T>) -> Result<T, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read(file.path()).map_err(|error| format!("{error:#}"))
    }

    fn curves(text: &str) -> Result<[[Vec<f64>; 3]; 2], String> {
        with_file(text, |path| Ok(read_curves(path, 108.0)?.legs))
    }

    fn curves_csv(row: &str) -> String {
        "left_hip,left_knee,left_ankle,right_hip,right_knee,right_ankle\n".to_owned()
            + &format!("{row}\n").repeat(FEWEST_CURVE_POINTS)
    }

    /// Of somebody who stands still.
    fn skeleton_csv(frame_s: f64) -> String {
        let (mut headings, mut cells) = ("time_s".to_owned(), String::new());
        let joints = ["toe", "ankle", "knee", "hip", "wrist", "elbow", "shoulder"];
        for (joint, z) in joints.into_iter().zip([0.0, 0.1, 0.5, 0.9, 0.8, 1.1, 1.4]) {
            for (side, y) in [("left", 0.1), ("right", -0.1)] {
                headings += &format!(",{side}_{joint}_x,{side}_{joint}_y,{side}_{joint}_z");
                cells += &format!(",0,{y},{z}");
            }
        }
        (0..7).fold(headings, |text, row| format!("{text}\n{}{cells}", f64::from(row) * frame_s))
    }

    #[test]
    fn curves_from_a_german_spreadsheet_are_the_same_curves() {
        let clean = curves_csv("30.5,5,-2.25,31,6,0");
        let german = clean.replace(',', ";").replace('.', ",").replace("left_", "Left ");
        assert_eq!(curves(&format!("Ganglabor\r\n{german}")).unwrap(), curves(&clean).unwrap());
    }

    #[test]
    fn radians_and_frame_numbers_are_not_taken_for_degrees_and_seconds() {
        assert!(curves(&curves_csv("0.5,1.1,0,0.5,1.1,0")).unwrap_err().contains("not radians"));
        let refusal = with_file(&skeleton_csv(1.0), |path| read_skeleton(path).map(drop));
        assert!(refusal.unwrap_err().contains("give `time_s` in seconds"));
    }

    #[test]
    fn fuzzed_curves_and_skeletons_are_read_or_refused() {
        let (angles, skeleton) = (curves_csv("30.5,5,-2.25,31,6,0"), skeleton_csv(0.1));
        crate::fuzz::run(100, |fuzz| curves(&fuzz.text(&angles)).is_ok());
        crate::fuzz::run(50, |fuzz| with_file(&fuzz.text(&skeleton), read_skeleton).is_ok());
    }
}
