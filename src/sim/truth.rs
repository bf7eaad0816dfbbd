//! What really happened in a scene, for as long as the camera could see it.

use serde::Serialize;

use super::{Actor, Footfall, Phase, Scene, TrueForm, Viewpoint};
use crate::assessment::{Event, EventKind, LegJoint, Step, Traces, rounded};
use crate::pose::Side;

/// As in an assessment, a walk has at least three contacts.
const FEWEST_CONTACTS: usize = 3;

/// About one actor. Serialises to the `NAME.truth.json` of `gaitd simulate`.
#[derive(Clone, Debug, Serialize)]
pub struct Truth {
    pub view: Viewpoint,
    pub height_m: f64,
    /// The walk with the most steps.
    #[serde(flatten)]
    pub longest: Option<WalkTruth>,
    pub walks: Vec<WalkTruth>,
    pub phases: Vec<Phase>,
    /// Of all steady strides, in the picture or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evgs: Option<TrueForm>,
    /// At every frame.
    pub angles_deg: Traces,
}

/// The part of a walk during which the whole body is in the picture.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WalkTruth {
    /// The first contact.
    pub start_s: f64,
    /// The last contact.
    pub end_s: f64,
    pub speed_m_s: f64,
    pub cadence_per_min: f64,
    pub step_length_m: f64,
    pub step_width_m: f64,
    pub events: Vec<Event>,
    pub steps: Vec<Step>,
}

impl Scene {
    /// The truth about the first actor.
    pub fn truth(&self) -> Truth {
        self.truth_of(&self.actors[0])
    }

    pub fn truth_of(&self, actor: &Actor) -> Truth {
        let walks = self.walks_of(actor);
        let time_s: Vec<_> = self.frame_times().collect();
        let mut angles_deg = Traces { time_s, joints: Default::default() };
        for &time_s in &angles_deg.time_s {
            let skeleton = actor.skeleton(time_s);
            for side in Side::BOTH {
                for (joint, angle) in LegJoint::of(side).into_iter().zip(skeleton.angles_deg(side))
                {
                    angles_deg.joints.entry(joint).or_default().push(Some(rounded(angle, 2)));
                }
            }
        }
        Truth {
            view: self.viewpoint,
            height_m: rounded(actor.motion.person().body.height_m, 3),
            longest: walks.iter().max_by_key(|walk| walk.steps.len()).cloned(),
            walks,
            phases: actor.motion.phases().to_vec(),
            evgs: TrueForm::of(&actor.motion),
            angles_deg,
        }
    }

    pub(super) fn walks_of(&self, actor: &Actor) -> Vec<WalkTruth> {
        let walk_in_view = |step: &Footfall| {
            let shot = self.camera.shot(step.contact_s);
            let landmarks = actor.skeleton(step.contact_s).landmarks();
            let seen = (0.0..self.duration_s).contains(&step.contact_s)
                && landmarks.into_iter().all(|point| shot.sees(point).is_some());
            step.walk.filter(|_| seen)
        };
        let runs = actor.motion.footfalls().chunk_by(|a, b| walk_in_view(a) == walk_in_view(b));
        runs.filter(|run| run.len() >= FEWEST_CONTACTS && walk_in_view(&run[0]).is_some())
            .map(WalkTruth::new)
            .collect()
    }
}

impl WalkTruth {
    fn new(footfalls: &[Footfall]) -> Self {
        let event = |kind, side, time_s| Event { kind, side, time_s: rounded(time_s, 4) };
        let first = &footfalls[0];
        let mut events = vec![event(EventKind::InitialContact, first.side, first.contact_s)];
        let (mut steps, mut distance_m, mut widths_m) = (Vec::new(), 0.0, 0.0);
        for [last, step] in footfalls.array_windows() {
            let [x, y] = [0, 1].map(|axis| step.heel_m[axis] - last.heel_m[axis]);
            let (sin, cos) = step.heading.sin_cos();
            let length_m = x * cos + y * sin;
            distance_m += length_m;
            widths_m += (y * cos - x * sin) * super::leftward(step.side);
            events.push(event(EventKind::ToeOff, step.side, step.toe_off_s));
            events.push(event(EventKind::InitialContact, step.side, step.contact_s));
            steps.push(Step {
                side: step.side,
                end_s: rounded(step.contact_s, 4),
                time_s: rounded(step.contact_s - last.contact_s, 4),
                length_m: Some(rounded(length_m, 4)),
            });
        }
        let (start_s, end_s) = (first.contact_s, footfalls[steps.len()].contact_s);
        let count = steps.len() as f64;
        Self {
            start_s: rounded(start_s, 4),
            end_s: rounded(end_s, 4),
            speed_m_s: rounded(distance_m / (end_s - start_s), 4),
            cadence_per_min: rounded(60.0 * count / (end_s - start_s), 2),
            step_length_m: rounded(distance_m / count, 4),
            step_width_m: rounded(widths_m / count, 4),
            events,
            steps,
        }
    }
}
