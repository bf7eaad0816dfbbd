//! The items of the Edinburgh Visual Gait Score that a walk's view allows.

mod coronal;
mod leg;
mod sagittal;

use self::leg::{Leg, Sample};
use super::angles::Angles;
use super::ground::Ground;
use super::moment::Moment;
use super::pass::Pass;
use super::profile::Profile;
use super::walk::Walk;
use crate::assessment::evgs::{Figure, Form, Item, Rating, Reading};
use crate::assessment::{View, rounded};
use crate::clinical::evgs::Plane;
use crate::pose::{Joint, Side};
use crate::statistics::median;

type Samples = Vec<(Item, Option<Sample>)>;

/// `from_the_side` is `None` unless the walker was seen well from there.
pub fn form(walk: &Walk, ground: &Ground, from_the_side: Option<(&Profile, &Angles)>) -> Form {
    let mut form = Form::default();
    for leg in Side::BOTH.into_iter().filter_map(|side| Leg::of(walk, side)) {
        let samples = match (from_the_side, ground.view) {
            (Some((profile, angles)), _) => sagittal::items(&leg, ground, profile, angles),
            (None, View::Front | View::Back) => coronal::items(&leg, ground),
            (None, _) => Vec::new(),
        };
        for (item, sample) in samples {
            let Some(sample) = sample.filter(|it| it.value.is_finite()) else { continue };
            let is_of_the_leg = item.rule().plane == Plane::Sagittal && item != Item::TrunkSagittal;
            let reading = Reading {
                value: rounded(sample.value, 1),
                cycle_pct: leg.cycle_pct(sample.time_s),
                time_s: rounded(sample.time_s, 3),
                strides: sample.strides as u8,
                far_leg: is_of_the_leg && leg.side == ground.far_side(),
                network_score: None,
                walk: None,
                figure: Some(figure(walk.pass, sample.time_s)),
            };
            form.insert(leg.side, item, Rating::measured(item, reading));
        }
    }
    form
}

/// The median of three frames, so that one stray landmark does not bend it.
fn figure(pass: &Pass, time_s: f64) -> Figure {
    let nearest = pass.nearest(time_s).time_s;
    let at = pass.moments.partition_point(|moment| moment.time_s < nearest);
    let moments = &pass.moments[at.saturating_sub(1)..pass.moments.len().min(at + 2)];
    let place = |joint, side| {
        let heights =
            |it: &Moment| (it.mark(joint, side).pixel - it.middle(Joint::Hip)) / it.size_px;
        [0, 1].map(|axis| median(moments.iter().map(|it| heights(it)[axis])).unwrap_or(0.0) as f32)
    };
    Figure(Side::BOTH.map(|side| Figure::JOINTS.map(|joint| place(joint, side))))
}
