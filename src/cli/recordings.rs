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
const FEWEST_CURVE_POINTS: usize = 11;

/// At least two postures, in order of time.
pub fn read_skeleton(path: &Path) -> Result<Vec<Posture>> {
    let mut last_s = f64::MIN;
    let postures = sheet::read(path, |row| {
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
    let rows = sheet::read(path, |row| {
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
    Ok(JointCurves { legs, cadence_per_min })
}
