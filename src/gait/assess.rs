//! From one person's poses to what there is to say about them.

use nalgebra::Point2;

use super::angles::{self, Angles};
use super::ground::Ground;
use super::lengths::{self, Trail};
use super::moment::Moment;
use super::pass::{Lens, Pass, passes};
use super::profile::Profile;
use super::sheet::Sheet;
use super::walk::{Walk, walks};
use super::{Camera, evgs, landing, moment, posture, rhythm, sides, swings, tempo, times};
use crate::assessment::{Assessment, Event, Finding, Reason, Refusal, Step, new_walk_id, rounded};
use crate::pose::{Joint, Pose};
use crate::statistics::median;

/// Without floor marks, the lens is taken to be a phone's or a webcam's: this many half diagonals.
const USUAL_FOCAL: f64 = 1.35;
/// At fewer frames a second than 9, a swing is three frames, and its shape is lost.
const LONGEST_FRAME_S: f64 = 0.11;

/// Someone who covers this many heights with feet trusted this little is reported as not measured.
const MIN_HIDDEN_TRAVEL: f64 = 1.5;
const HIDDEN_FEET_TRUST: f64 = 0.2;

/// What is known apart from the poses.
#[derive(Clone, Debug)]
pub struct Setting {
    pub image_size: [usize; 2],
    /// Already scaled to `image_size`.
    pub camera: Option<Camera>,
    pub camera_moved: bool,
    pub height_m: Option<f64>,
    pub traces: bool,
}

/// The walks and refusals in one person's poses, in order of time.
pub fn findings(poses: &[Pose], setting: &Setting) -> Vec<Finding> {
    let centre = Point2::from(setting.image_size.map(|side| side as f64 / 2.0));
    let focal_px =
        setting.camera.as_ref().map_or(USUAL_FOCAL * centre.coords.norm(), Camera::focal_px);
    let lens = Lens { centre, focal_px };
    let in_passes = |moments: Vec<Moment>, longest_frame_s: f64| -> Vec<Finding> {
        let of_pass = |mut pass: Pass| {
            sides::settle(&mut pass);
            findings_in(&pass, setting, longest_frame_s)
        };
        passes(moments, lens).into_iter().flat_map(of_pass).collect()
    };
    let moments_of = |poses: &[Pose]| moment::moments(poses, setting.image_size);
    let moments = moments_of(poses);
    let mut findings = tempo::time_lapse_walks(poses, &moments, &lens, |slowed| {
        in_passes(moments_of(slowed), f64::MAX)
    });
    if findings.is_empty() {
        findings = in_passes(moments, LONGEST_FRAME_S);
    }
    findings.sort_by(|a, b| a.start_s().total_cmp(&b.start_s()));
    findings
}

fn findings_in(pass: &Pass, setting: &Setting, longest_frame_s: f64) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut bouts = rhythm::bouts(pass);
    bouts.retain(|beats| beats.len() >= 2);
    for (index, beats) in bouts.iter().enumerate() {
        let before_s = bouts[..index].iter().flatten().next_back().map_or(f64::MIN, |it| it.time_s);
        let after_s = bouts.get(index + 1).map_or(f64::MAX, |beats| beats[0].time_s);
        let mut swings = swings::fit(pass, beats, before_s..after_s);
        landing::sharpen(pass, &mut swings);
        findings.extend(
            walks(pass, &swings).iter().map(|walk| finding(walk, setting, longest_frame_s)),
        );
    }
    if findings.is_empty() {
        findings.extend(passed_with_hidden_feet(pass).map(Finding::Refusal));
    }
    findings
}

fn passed_with_hidden_feet(pass: &Pass) -> Option<Refusal> {
    let trust = median(pass.moments.iter().map(|moment| moment.pair_trust(Joint::Ankle)))?;
    (trust < HIDDEN_FEET_TRUST && pass.travel() > MIN_HIDDEN_TRAVEL).then_some(Refusal {
        start_s: rounded(pass.moments.first()?.time_s, 3),
        end_s: rounded(pass.moments.last()?.time_s, 3),
        refused: "the feet are hidden",
    })
}

fn finding(walk: &Walk, setting: &Setting, longest_frame_s: f64) -> Finding {
    let events: heapless::Vec<Event, _> = walk
        .events()
        .into_iter()
        .map(|event| Event { time_s: rounded(event.time_s, 3), ..event })
        .collect();
    let (start_s, end_s) = (events[0].time_s, events[events.len() - 1].time_s);
    let frame_s = median(walk.moments().windows(2).map(|pair| pair[1].time_s - pair[0].time_s));
    let too_few_frames = frame_s
        .is_none_or(|frame_s| frame_s > longest_frame_s)
        .then_some("too few frames a second");
    if let Some(refused) = too_few_frames.or_else(|| walk.refusal()) {
        return Finding::Refusal(Refusal { start_s, end_s, refused });
    }

    let ground = Ground::of(walk, setting);
    let trail = Trail::of(walk, &ground);
    let step = |(index, end_s): (usize, f64)| {
        let time_s =
            rounded(rounded(end_s, 3) - rounded(walk.contact_s(index.checked_sub(1)?)?, 3), 3);
        let length_m = trail.step_length_m(index).map(|length_m| rounded(length_m, 3));
        Some(Step { side: walk.swings[index].side, end_s: rounded(end_s, 3), time_s, length_m })
    };
    let steps: heapless::Vec<Step, _> = walk.contacts().filter_map(step).collect();
    let stride_s = 2.0 * median(steps.iter().map(|step| step.time_s)).unwrap_or(0.0);
    let profile =
        Profile::of(walk, &ground, stride_s).and_then(|it| walk.shows_feet().map(|()| it));
    let profile = profile.as_ref().map_err(|reason| *reason);
    let angles = profile.map(|profile| Angles::of(walk, profile, ground.far_side()));

    let mut sheet = Sheet::default();
    times::measure(walk, ground.view, &steps, &mut sheet);
    lengths::measure(&trail, &steps, &mut sheet);
    posture::measure(walk, &ground, profile, &mut sheet);
    let curves_deg = angles::measure(walk, ground.far_side(), &angles, &mut sheet);
    sheet.withhold_the_rest(Reason::TooFewStrides);
    let mut assessment = Assessment {
        id: new_walk_id(),
        start_s,
        end_s,
        view: ground.view,
        events,
        steps,
        measures: sheet.measures,
        withheld: sheet.withheld,
        curves_deg,
        walker: ground.walker(),
        pattern: None,
        evgs: evgs::form(walk, &ground, profile.ok().zip(angles.as_ref().ok())),
        signature: None,
        angles_deg: angles.ok().filter(|_| setting.traces).map(|angles| angles.traces(walk)),
    };
    tempo::withhold_if_clock_is_wrong(walk, &mut assessment);
    Finding::Walk(Box::new(assessment))
}
