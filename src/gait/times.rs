//! The measures that need only a clock.

use super::sheet::{ByLeg, Sheet};
use super::walk::Walk;
use crate::assessment::{Measure, Reason, Step};

pub fn step_rhythm(steps: &[Step], sheet: &mut Sheet) {
    let step_s = ByLeg::of(steps.iter().map(|step| (step.side, step.time_s)));
    sheet.put(Measure::StepTime, step_s.map(ByLeg::mean));
    sheet.put(Measure::StrideTime, step_s.map(|step_s| 2.0 * step_s.mean()));
    sheet.put(Measure::Cadence, step_s.map(|step_s| 60.0 / step_s.mean()));
    sheet.put(Measure::StepTimeSymmetry, step_s.map(ByLeg::symmetry_pct));
}

/// `allowed` holds the reason if this walk's toe-offs are too rough to divide a stride by.
pub fn phases(walk: &Walk, steps: &[Step], allowed: Result<(), Reason>, sheet: &mut Sheet) {
    let swings = (0..walk.swings.len()).filter_map(|index| {
        Some((walk.swings[index].side, walk.contact_s(index)? - walk.toe_off_s(index)?))
    });
    let swing_s = allowed.and(ByLeg::of(swings));
    let step_s = ByLeg::of(steps.iter().map(|step| (step.side, step.time_s)));
    let swing_pct = swing_s.and_then(|swing_s| Ok(50.0 * swing_s.mean() / step_s?.mean()));
    sheet.put(Measure::Swing, swing_pct);
    sheet.put(Measure::Stance, swing_pct.map(|swing_pct| 100.0 - swing_pct));
    sheet
        .put(Measure::DoubleSupport, swing_pct.map(|swing_pct| (100.0 - 2.0 * swing_pct).max(0.0)));
    sheet.put(Measure::SwingTimeSymmetry, swing_s.map(ByLeg::symmetry_pct));
}
