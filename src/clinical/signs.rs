//! The measured signs that speak for or against a gait pattern.
//!
//! Limits for joint angles are the edges of band 0 in the Edinburgh Visual Gait Score. The others
//! are our own.

use crate::assessment::{Assessment, CURVE_POINTS, Label, LegJoint, Measure, Pattern, Side};

#[derive(Clone, Debug, PartialEq)]
pub struct Sign {
    pub name: String,
    pub value: f64,
    pub unit: &'static str,
    /// What the pattern would have: a value above `limit`, or one below it.
    pub expects_above: bool,
    pub limit: f64,
}

impl Sign {
    pub fn agrees(&self) -> bool {
        (self.value > self.limit) == self.expects_above
    }

    /// A joint angle that disagrees by far more than it could be mismeasured.
    pub fn contradicts(&self) -> bool {
        const BEYOND_ERROR_DEG: f64 = 10.0;
        self.unit == "°" && !self.agrees() && (self.value - self.limit).abs() >= BEYOND_ERROR_DEG
    }
}

struct Rule {
    name: &'static str,
    unit: &'static str,
    source: Source,
    /// The patterns that have it above, and below, their limit.
    above: &'static [(Label, f64)],
    below: &'static [(Label, f64)],
}

enum Source {
    Walk(fn(&Assessment) -> Option<f64>),
    Limb(fn(&Assessment, Side) -> Option<f64>),
}

const RULES: [Rule; 9] = {
    use Label::*;
    use Measure::*;
    [
        Rule {
            name: "knee, most flexion in swing",
            unit: "°",
            source: Source::Limb(|walk, side| {
                of_side(walk, side, [LeftKneeFlexion, RightKneeFlexion])
            }),
            above: &[(Normal, 50.0), (Neuropathic, 70.0)],
            below: &[(Hemiplegic, 50.0)],
        },
        Rule {
            name: "knee, least flexion in stance",
            unit: "°",
            source: Source::Limb(|walk, side| curve(walk, side, 1, [0, 60])?.reduce(f64::min)),
            above: &[(Diplegic, 15.0)],
            below: &[(Normal, 15.0)],
        },
        Rule {
            name: "hip, most flexion in swing",
            unit: "°",
            source: Source::Limb(|walk, side| {
                of_side(walk, side, [LeftHipFlexion, RightHipFlexion])
            }),
            above: &[(Neuropathic, 45.0)],
            below: &[(Normal, 45.0)],
        },
        Rule {
            name: "ankle, most dorsiflexion in swing",
            unit: "°",
            source: Source::Limb(|walk, side| curve(walk, side, 2, [72, 100])?.reduce(f64::max)),
            above: &[(Normal, -5.0)],
            below: &[(Hemiplegic, -5.0), (Neuropathic, -5.0)],
        },
        Rule {
            name: "arm swing",
            unit: "°",
            source: Source::Limb(|walk, side| of_side(walk, side, [LeftArmSwing, RightArmSwing])),
            above: &[],
            below: &[(Hemiplegic, 15.0), (Parkinsonian, 15.0)],
        },
        Rule {
            name: "Difference in swing time",
            unit: "%",
            source: Source::Walk(|walk| Some(walk.measures.get(&SwingTimeSymmetry)?.abs())),
            above: &[(Hemiplegic, 12.0)],
            below: &[(Normal, 12.0)],
        },
        Rule {
            name: "Trunk lean",
            unit: "°",
            source: Source::Walk(|walk| walk.measures.get(&TrunkLean).copied()),
            above: &[(Parkinsonian, 5.0)],
            below: &[],
        },
        Rule {
            name: "Step length",
            unit: "cm",
            source: Source::Walk(|walk| Some(100.0 * walk.measures.get(&StepLength)?)),
            above: &[],
            below: &[(Parkinsonian, 52.0), (Diplegic, 52.0)],
        },
        Rule {
            name: "Step width",
            unit: "cm",
            source: Source::Walk(|walk| Some(100.0 * walk.measures.get(&StepWidth)?)),
            above: &[],
            below: &[(Diplegic, 5.0), (Normal, 20.0)],
        },
    ]
};

/// Only those that were measured, and only on the affected side where there is one.
pub fn signs(walk: &Assessment, pattern: &Pattern) -> Vec<Sign> {
    let mut signs = Vec::new();
    for rule in &RULES {
        let limit = |limits: &[(Label, f64)], above| {
            limits.iter().find(|it| it.0 == pattern.label).map(|it| (it.1, above))
        };
        let Some((limit, expects_above)) = limit(rule.above, true).or(limit(rule.below, false))
        else {
            continue;
        };
        let sign = |name, value: Option<f64>| {
            Some(Sign { name, value: value?, unit: rule.unit, expects_above, limit })
        };
        match rule.source {
            Source::Walk(value) => signs.extend(sign(rule.name.into(), value(walk))),
            Source::Limb(value) => {
                let sides =
                    Side::BOTH.into_iter().filter(|&side| pattern.side.is_none_or(|it| it == side));
                signs.extend(
                    sides.filter_map(|side| {
                        sign(format!("{side:?} {}", rule.name), value(walk, side))
                    }),
                );
            }
        }
    }
    signs
}

fn of_side(walk: &Assessment, side: Side, measures: [Measure; 2]) -> Option<f64> {
    walk.measures.get(&measures[side as usize]).copied()
}

/// Part of a joint's mean curve, from one percentage of the gait cycle to another.
fn curve(
    walk: &Assessment,
    side: Side,
    joint: usize,
    percent: [usize; 2],
) -> Option<impl Iterator<Item = f64>> {
    let [from, to] = percent.map(|at| at * (CURVE_POINTS - 1) / 100);
    Some(walk.curves_deg.get(&LegJoint::of(side)[joint])?.get(from..=to)?.iter().copied())
}
