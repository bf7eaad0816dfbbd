//! The measures that need only a clock.

use super::sheet::{ByLeg, Sheet, symmetry_pct, tells_legs_apart};
use super::walk::Walk;
use crate::assessment::{Measure, Step, View};

pub fn measure(walk: &Walk, view: View, steps: &[Step], sheet: &mut Sheet) {
    let steps_s: Vec<_> = steps.iter().map(|step| (step.side, step.time_s)).collect();
    let step_s = ByLeg::of(steps_s.iter().copied()).map(ByLeg::mean);
    sheet.put(Measure::StepTime, step_s);
    sheet.put(Measure::StrideTime, step_s.map(|step_s| 2.0 * step_s));
    sheet.put(Measure::Cadence, step_s.map(|step_s| 60.0 / step_s));
    sheet.put(Measure::StepTimeSymmetry, walk.shows_feet().and(symmetry_pct(&steps_s)));

    let swing = |index: usize| {
        Some((walk.swings[index].side, walk.contact_s(index)? - walk.toe_off_s(index)?))
    };
    let swings_s: Vec<_> = (0..walk.swings.len()).filter_map(swing).collect();
    let swing_s = walk.shows_feet().and(ByLeg::of(swings_s.iter().copied()));
    let swing_pct = swing_s.and_then(|swing_s| Ok(50.0 * swing_s.mean() / step_s?));
    sheet.put(Measure::Swing, swing_pct);
    sheet.put(Measure::Stance, swing_pct.map(|swing_pct| 100.0 - swing_pct));
    sheet
        .put(Measure::DoubleSupport, swing_pct.map(|swing_pct| (100.0 - 2.0 * swing_pct).max(0.0)));
    sheet.put(
        Measure::SwingTimeSymmetry,
        swing_s.and(tells_legs_apart(view)).and(symmetry_pct(&swings_s)),
    );
}
