//! Random children in a gait clinic, whose deviations are drawn item by item of the Edinburgh
//! Visual Gait Score.

mod deviations;

use super::dice::Dice;
use super::{
    Action, Actor, Body, Camera, Clutter, Gait, Garment, Hands, Look, Person, Point, Scene, Start,
    TrueForm, Vector, Viewpoint,
};
use crate::pose::Side;

/// Those in the picture.
const STEPS: f64 = 8.0;
/// Before and after them.
const STEPS_UNSEEN: f64 = 2.5;

/// Where the camera is, for the walker. CGV films each child from all four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum SeenFrom {
    Left,
    Right,
    Front,
    Back,
}

impl SeenFrom {
    pub const ALL: [Self; 4] = [Self::Left, Self::Right, Self::Front, Self::Back];
}

#[derive(Clone, Debug)]
pub struct Child {
    pub actor: Actor,
    seed: u64,
}

impl Child {
    pub fn random(seed: u64) -> Self {
        let dice = &mut Dice::new(seed, 16);
        let body = Body::new(dice.between(0.95, 1.62), dice.between(0.9, 1.25));
        let garment = dice.weighted(&[(Garment::Shorts, 2.0), (Garment::Trousers, 1.0)]);
        let [top, trousers, shoes] = [(); 3].map(|()| dice.colour());
        let look =
            Look { top, trousers, shoes, garment, kneecaps: true, ..Look::random(&mut dice.0) };
        let mut person = Person { body, look, gait: typical_gait(dice, &body), hands: Hands::Free };
        deviations::add(&mut person, dice);
        Self { actor: walk(person.clone(), &person.gait, [0.0; 2], seed), seed }
    }

    /// What the body does, which need not be all that was drawn for it: one leg has to serve
    /// eleven sagittal items.
    pub fn form(&self) -> TrueForm {
        TrueForm::of(&self.actor.motion).expect("the walk has steady strides")
    }

    /// One pass, with clutter and an adult beyond it. It is the same walk from every side.
    pub fn scene(&self, seen_from: SeenFrom) -> Scene {
        let dice = &mut Dice::new(self.seed, 17 + seen_from as u8);
        let Person { body, gait, .. } = self.actor.motion.person();
        let span_m = STEPS * step_m(gait);
        let aside = super::leftward(dice.side());
        let (viewpoint, towards_camera, distance_m, beyond) = match seen_from {
            SeenFrom::Left => (Viewpoint::Side, Vector::y(), 3.4, -1.0),
            SeenFrom::Right => (Viewpoint::Side, -Vector::y(), 3.4, 1.0),
            SeenFrom::Front => (Viewpoint::Front, Vector::x(), 2.4 + span_m / 2.0, aside),
            SeenFrom::Back => (Viewpoint::Front, -Vector::x(), 2.4 + span_m / 2.0, aside),
        };
        // A tripod is set up by eye.
        let askew = super::turned(dice.around(0.0, 2.5).to_radians(), 0.0, 0.0);
        let up = Point::new(0.0, 0.0, dice.between(0.6, 1.2));
        let camera = Camera {
            position: up + askew * towards_camera * distance_m * dice.between(1.0, 1.25),
            target: Point::new(0.0, 0.0, 0.55 * body.height_m),
            ..Camera::new(viewpoint)
        };

        let adult = Person::adult(self.seed.rotate_left(17) ^ seen_from as u64);
        let ahead_m = super::leftward(dice.side()) * dice.between(0.45, 1.1);
        let offset_m = [ahead_m, beyond * dice.between(0.6, 0.85)];
        let adult = walk(adult.at_speed(gait.speed_m_s), gait, offset_m, self.seed);

        let thing = |_| {
            let place = match viewpoint {
                Viewpoint::Side => [dice.between(-3.5, 3.5), beyond * dice.between(1.2, 1.4)],
                _ => [
                    -towards_camera.x * (span_m / 2.0 + dice.between(2.0, 5.0)),
                    dice.between(-1.2, 1.6),
                ],
            };
            Clutter::random(dice, place)
        };
        Scene {
            camera: camera.zoomed_to(span_m + 0.4, 1.15 * body.height_m),
            clutter: (0..8).map(thing).collect(),
            duration_s: STEPS * gait.step_time_s(),
            ..Scene::new(viewpoint, vec![self.actor.clone(), adult], self.seed)
        }
    }
}

fn step_m(gait: &Gait) -> f64 {
    gait.speed_m_s * gait.step_time_s()
}

/// Along x, keeping up with a child of that `pace` who passes the origin in the middle of the scene.
fn walk(person: Person, pace: &Gait, offset_m: [f64; 2], seed: u64) -> Actor {
    /// Starting from rest costs this many steps' time.
    const LAG_STEPS: f64 = 1.3;
    let half_m = (STEPS / 2.0 + STEPS_UNSEEN) * step_m(pace);
    let start = Start {
        time_s: -STEPS_UNSEEN * pace.step_time_s() - LAG_STEPS * person.gait.step_time_s(),
        floor_m: [offset_m[0] - half_m, offset_m[1]],
        ..Start::default()
    };
    Actor::new(person, start, &[Action::Walk { distance_m: 2.0 * half_m + step_m(pace) }], seed)
}

/// Every item is near the middle of its typical band, or else [`deviations`] brings it there.
fn typical_gait(dice: &mut Dice, body: &Body) -> Gait {
    let mut gait = Gait::normal(body, dice.around(1.25, 0.13) * body.leg_m(0.0).sqrt());
    gait.cadence_per_min *= dice.factor(0.04);
    gait.step_width_m *= dice.around(1.1, 0.2);
    gait.trunk_lean_deg = dice.around(0.5, 2.0);
    gait.trunk_sway_deg = dice.between(0.0, 1.5);
    gait.pelvis_turn_deg = dice.around(0.0, 2.0);
    gait.head_bow_deg = dice.around(4.0, 7.0);
    gait.variability = dice.between(0.01, 0.03);
    gait.stagger_deg = dice.between(0.1, 0.5);
    let (elbow_deg, arm_swing) = (dice.between(10.0, 55.0), dice.between(0.3, 1.4));
    for side in Side::BOTH {
        let leg = &mut gait.sides[side as usize];
        leg.crouch_deg = dice.around(1.5, 2.5).max(-2.0);
        leg.knee_landing_deg = dice.around(3.0, 2.0);
        leg.knee_loading_deg = dice.around(-1.0, 3.5);
        leg.knee_swing_deg = dice.around(1.0, 4.0);
        leg.ankle_swing_deg = dice.around(0.0, 3.0);
        leg.heel_rise_deg = dice.around(5.0, 3.0);
        leg.valgus_deg = dice.between(0.0, 5.0);
        leg.clearance_m = dice.between(0.012, 0.03) * body.scale();
        leg.swing_ahead_m = dice.around(-0.04, 0.025) * body.scale();
        leg.hip_hike_deg = -dice.between(0.5, 4.5);
        leg.toe_out_deg = dice.around(9.0, 4.5);
        leg.knee_in_deg = dice.around(4.0, 4.0);
        leg.elbow_deg = dice.around(elbow_deg, 6.0);
        leg.arm_swing = arm_swing * dice.factor(0.2);
        leg.arm_out_deg = dice.between(0.0, 10.0);
    }
    gait
}
