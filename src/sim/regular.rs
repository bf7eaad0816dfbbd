//! One person on many days: the source of training data for signatures.
//!
//! Build, style and the site's camera stay. Clothes, pace, mood, bags, the direction of travel and
//! now and then the view change. All spreads are design values.

use nalgebra::{Point2, Rotation2, Vector2};

use super::dice::Dice;
use super::render::{Swelling, portrait};
use super::{
    Case, Condition, Garment, Look, Person, Point, PoseErrors, Scene, SideGait, Skeleton, Vector,
};
use crate::pose::{Joint, LANDMARKS, Pose, Side};

/// Where people and their clothes differ in shape: a place from the hips (0) to the shoulders (1)
/// and how far ahead, the radius, and the standard deviations of build and of clothes, in metres.
const TRUNK_SHAPES: [[f64; 5]; 8] = [
    [0.3, 0.12, 0.24, 0.016, 0.012],    // belly
    [0.72, 0.12, 0.2, 0.011, 0.009],    // chest
    [-0.02, -0.12, 0.22, 0.012, 0.012], // seat
    [0.35, -0.1, 0.22, 0.01, 0.016],    // small of the back
    [0.85, -0.11, 0.2, 0.013, 0.008],   // shoulder blades
    [1.15, -0.06, 0.13, 0.008, 0.012],  // neck, collar and hood
    [1.15, 0.06, 0.1, 0.007, 0.005],    // throat
    [0.05, 0.11, 0.2, 0.007, 0.012],    // hem
];
const SHOULDER_BLADES: usize = 4;
/// The same, ahead of and above the ears: skull and hair.
const HEAD_SHAPES: [[f64; 5]; 5] = [
    [0.0, 0.11, 0.12, 0.01, 0.003],
    [-0.1, 0.03, 0.11, 0.012, 0.003],
    [-0.08, -0.07, 0.09, 0.012, 0.004],
    [0.09, 0.06, 0.09, 0.008, 0.003],
    [0.08, -0.08, 0.08, 0.008, 0.002],
];
/// The radius and the two deviations, for both knees and then both ankles.
const LEG_SHAPES: [[f64; 3]; 2] = [[0.35, 0.006, 0.007], [0.25, 0.004, 0.007]];
const SHAPES: usize = TRUNK_SHAPES.len() + HEAD_SHAPES.len() + LEG_SHAPES.len();
/// The pose network places joints by the look of a body, so it is off in its own way for each. This
/// is the standard deviation of that.
const LANDMARK_HABIT_M: f64 = 0.007;
/// It finds a real nose this much nearer to the ears than the figure's is.
const NOSE_SET_BACK_M: f64 = 0.035;
/// The share of walks in the person's usual clothes, and before their usual camera.
const USUAL_CLOTHES: f64 = 0.6;
const USUAL_VIEW: f64 = 0.85;

pub struct Regular {
    person: Person,
    seed: u64,
    build: [f64; SHAPES],
    /// Ahead and up, for each landmark.
    habits_m: [Vector; LANDMARKS],
}

/// One walk, of that many steps and the contact before them.
pub struct Outing {
    /// Filmed, it shows the simulator's plain figure, without the personal shape.
    pub scene: Scene,
    seed: u64,
    /// In metres.
    shape: [f64; SHAPES],
    habits_m: [Vector; LANDMARKS],
}

impl Regular {
    pub fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed, 20);
        // A limp or a child is easy to tell; the hard work is among ordinary adults.
        let is_case = dice.chance(0.3);
        Self::of(
            if is_case { Case::random(seed).person } else { ordinary(seed, &mut dice) },
            seed,
            dice,
        )
    }

    /// Always a healthy adult.
    pub fn ordinary(seed: u64) -> Self {
        let mut dice = Dice::new(seed, 20);
        Self::of(ordinary(seed, &mut dice), seed, dice)
    }

    fn of(person: Person, seed: u64, mut dice: Dice) -> Self {
        let mut habits_m = [Vector::zeros(); LANDMARKS];
        let mut habit =
            || Vector::from([1.0, 0.0, 1.0].map(|it| it * dice.around(0.0, LANDMARK_HABIT_M)));
        for joint in [
            Joint::Ear,
            Joint::Shoulder,
            Joint::Elbow,
            Joint::Wrist,
            Joint::Hip,
            Joint::Knee,
            Joint::Toe,
        ] {
            habits_m[joint.index(Side::Left)..=joint.index(Side::Right)].fill(habit());
        }
        habits_m[crate::pose::NOSE] =
            habits_m[Joint::Ear.index(Side::Left)] + habit() / 2.0 - Vector::x() * NOSE_SET_BACK_M;
        Self { person, seed, build: [(); SHAPES].map(|()| dice.around(0.0, 1.0)), habits_m }
    }

    /// In the clothes and with the gait of that outing.
    pub fn on_day(&self, number: u64) -> Person {
        self.outing(number, 1).scene.actors[0].motion.person().clone()
    }

    pub fn outing(&self, number: u64, steps: usize) -> Outing {
        let seed = (self.seed.rotate_left(8) ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut dice = Dice::new(seed, 21);
        let mut wardrobe = Dice::new(if dice.chance(USUAL_CLOTHES) { self.seed } else { seed }, 22);
        let mut person = self.person.clone();
        dress(&mut person.look, &mut wardrobe);
        let coat = if wardrobe.chance(0.3) { wardrobe.between(1.0, 3.5) } else { 0.0 };
        let trunk = TRUNK_SHAPES.map(|it| [it[3], it[4], coat]);
        let head = HEAD_SHAPES.map(|it| [it[3], it[4], 0.0]);
        let spreads = [&trunk[..], &head, &LEG_SHAPES.map(|it| [it[1], it[2], 0.0])].concat();
        let mut shape: [f64; SHAPES] = std::array::from_fn(|index| {
            let [of_build, of_clothes, bulk] = spreads[index];
            let mask_error = dice.around(0.0, 0.003);
            self.build[index] * of_build + wardrobe.around(bulk, 0.8) * of_clothes + mask_error
        });
        if dice.chance(0.06) {
            let rucksack_m = dice.between(0.06, 0.18);
            shape[SHOULDER_BLADES - 1..=SHOULDER_BLADES]
                .iter_mut()
                .for_each(|it| *it += rucksack_m);
        }
        vary_gait(&mut person, &mut dice);

        let mut case = Case::new(Condition::Normal, 0.0, seed);
        case.person = person;
        let mut scene = case.scene(steps);
        let mut site = Dice::new(if dice.chance(USUAL_VIEW) { self.seed } else { seed }, 23);
        let span_m = scene.duration_s * scene.actors[0].motion.person().gait.speed_m_s;
        scene.camera.position = mounting(&mut site, &mut dice, span_m);
        scene.camera = scene.camera.zoomed_to(1.25 * span_m, self.person.body.height_m);
        Outing { scene, seed, shape, habits_m: self.habits_m }
    }
}

/// A healthy adult with free hands, nearer to the average than most cases are.
fn ordinary(seed: u64, dice: &mut Dice) -> Person {
    let mut person = Person::adult(seed);
    let body = &mut person.body;
    body.girth = 0.92 + dice.between(0.0, 0.55).powi(2);
    for bone_m in [&mut body.thigh_m, &mut body.shank_m, &mut body.trunk_m, &mut body.head_scale] {
        *bone_m *= dice.factor(0.02);
    }
    [&mut body.upper_arm_m, &mut body.forearm_m]
        .into_iter()
        .for_each(|it| *it *= dice.factor(0.03));
    let mut person = person.at_speed(dice.around(1.33, 0.12));
    let gait = &mut person.gait;
    gait.cadence_per_min *= 0.97 * dice.factor(0.045);
    gait.step_width_m *= dice.around(1.0, 0.25);
    gait.trunk_lean_deg = dice.around(0.5, 1.6);
    gait.head_bow_deg = dice.around(3.0, 5.0);
    gait.arm_lag = dice.around(0.0, 0.06);
    let style = SideGait {
        crouch_deg: dice.around(0.0, 2.0),
        knee_loading_deg: dice.around(-2.0, 3.5),
        knee_swing_deg: dice.around(1.0, 3.5),
        ankle_swing_deg: dice.around(1.5, 2.5),
        swing_ahead_m: dice.around(-0.04, 0.02),
        toe_out_deg: dice.around(7.0, 5.0),
        arm_swing: dice.factor(0.4),
        elbow_deg: dice.around(17.0, 6.0),
        shoulder_deg: dice.around(0.0, 4.0),
        arm_out_deg: dice.around(0.0, 2.5),
        ..SideGait::NORMAL
    };
    gait.sides = [style; 2].map(|it| SideGait { arm_swing: it.arm_swing * dice.factor(0.2), ..it });
    person
}

fn dress(look: &mut Look, dice: &mut Dice) {
    let Look { skin, hair, long_hair, .. } = *look;
    *look = Look { skin, hair, long_hair, ..Look::random(&mut dice.0) };
    let garments = [(look.garment, 17.0), (Garment::LongCoat, 2.0), (Garment::Gown, 1.0)];
    look.garment = dice.weighted(&garments);
}

fn vary_gait(person: &mut Person, dice: &mut Dice) {
    let hurry = dice.factor(0.12);
    let gait = &mut person.gait;
    gait.speed_m_s *= hurry;
    gait.cadence_per_min *= hurry.powf(0.45) * dice.factor(0.02);
    gait.trunk_lean_deg += dice.around(0.0, 0.8);
    gait.head_bow_deg += dice.around(0.0, 4.0);
    let [crouch, knee, ankle, elbow, shoulder] =
        [0.8, 1.5, 1.5, 3.5, 2.0].map(|sd| dice.around(0.0, sd));
    let swing = dice.factor(0.2);
    *gait = gait.with(&Side::BOTH, |side| {
        side.crouch_deg += crouch;
        side.knee_swing_deg += knee;
        side.ankle_swing_deg += ankle;
        side.elbow_deg += elbow;
        side.shoulder_deg += shoulder;
        side.arm_swing *= swing;
    });
    // A hand on a bag, in a pocket or on a cup.
    if dice.chance(0.07) {
        let elbow_deg = dice.between(5.0, 90.0);
        *gait =
            gait.with(&[dice.side()], |side| (side.arm_swing, side.elbow_deg) = (0.2, elbow_deg));
    }
}

/// `site` hangs the camera, and `dice` chooses the line and the direction of this walk.
fn mounting(site: &mut Dice, dice: &mut Dice, span_m: f64) -> Point {
    let from_side = site.chance(0.6);
    let bearing_deg = if from_side { site.around(90.0, 6.0) } else { site.between(0.0, 180.0) };
    let up_m = if site.chance(0.7) { site.between(0.9, 1.7) } else { site.between(1.7, 2.6) };
    let distance_m = (3.0 + site.between(0.0, 2.2).powi(2)) * dice.factor(0.15);
    let turned_deg = if dice.chance(0.5) { 180.0 } else { 0.0 } + dice.around(0.0, 9.0);
    let (across, along) = (bearing_deg + turned_deg).to_radians().sin_cos();
    let distance_m = distance_m + span_m / 2.0 * along.abs();
    Point::new(along * distance_m, across * distance_m, up_m + dice.around(0.0, 0.12))
}

impl Outing {
    /// The first stride, timed as roughly as the pipeline would, and its poses with those errors.
    pub fn stride(&self, errors: &PoseErrors) -> Option<([f64; 2], Vec<Pose>)> {
        let mut dice = Dice::new(self.seed, 24);
        let contacts = self.scene.actors[0].motion.footfalls().iter().map(|it| it.contact_s);
        let contacts: Vec<_> = contacts.filter(|&time_s| time_s > 0.0).collect();
        let [start_s, end_s] =
            [contacts.first()?, contacts.get(2)?].map(|&it| dice.around(it, 0.012));
        let frame_s = 1.0 / self.scene.frames_per_s;
        let times_s =
            self.scene.frame_times().filter(|it| (start_s - frame_s..end_s + frame_s).contains(it));
        // Cameras hang a little askew, and some pixels are not square.
        let roll = Rotation2::new(dice.around(0.0, 0.8).to_radians());
        let stretch = Vector2::new(dice.factor(0.015), 1.0);
        let actor = &self.scene.actors[0];
        let pose = |time_s| {
            let (shot, skeleton) = (self.scene.camera.shot(time_s), actor.skeleton(time_s));
            let project = |point| {
                let (pixel, distance_m) = shot.project(point)?;
                let pixel = Point2::from((roll * pixel.coords).component_mul(&stretch));
                Some((pixel.cast(), distance_m as f32))
            };
            let mut pose = self.scene.bare_pose(actor, time_s)?;
            let places = skeleton.landmarks().into_iter().zip(self.habits_m);
            for (landmark, (place, habit_m)) in pose.landmarks.iter_mut().zip(places) {
                landmark.pixel =
                    project(place + skeleton.pelvis * habit_m * skeleton.body.scale())?.0;
            }
            let look = &actor.motion.person().look;
            let (silhouette, greys) =
                portrait(&skeleton, look, &self.swellings(&skeleton), project)?;
            Some(Pose { silhouette, greys: Some(greys), ..pose })
        };
        let mut poses: Vec<_> = times_s.filter_map(pose).collect();
        let (truth, roughness) = (poses.clone(), dice.between(0.2, 0.6));
        errors.spoil_in_place(&mut poses, roughness, &mut dice);
        // Most of a landmark's steady error comes from the body, and is among its habits already.
        for index in 0..LANDMARKS {
            let at = |pose: &Pose| pose.landmarks[index].pixel;
            let misses = poses.iter().zip(&truth).map(|(seen, truth)| at(seen) - at(truth));
            let steady = misses.sum::<Vector2<f32>>() / poses.len() as f32;
            let spared = steady * (1.0 - roughness as f32);
            poses.iter_mut().for_each(|pose| pose.landmarks[index].pixel -= spared);
        }
        Some(([start_s, end_s], poses))
    }

    fn swellings(&self, skeleton: &Skeleton) -> Vec<Swelling> {
        let (scale, neck) = (skeleton.body.scale(), skeleton.chest * Point::origin());
        let ahead = skeleton.pelvis * Vector::x() * scale * skeleton.body.girth;
        let trunk = TRUNK_SHAPES
            .map(|it| (vec![skeleton.mid_hip().lerp(&neck, it[0]) + ahead * it[1]], it[2]));
        let head = HEAD_SHAPES.map(|it| (vec![skeleton.on_head([it[0], 0.0, it[1]])], it[2]));
        let legs = [Joint::Knee, Joint::Ankle].into_iter().zip(LEG_SHAPES);
        let legs = legs
            .map(|(joint, it)| (Side::BOTH.map(|side| skeleton.joint(joint, side)).into(), it[0]));
        let places = trunk.into_iter().chain(head).chain(legs).zip(self.shape);
        let swell = |((centres, radius_m), by_m): ((Vec<Point>, f64), f64)| {
            let (radius_m, by_m) = (radius_m * scale, by_m * scale);
            centres.into_iter().map(move |centre| Swelling { centre, radius_m, by_m })
        };
        places.flat_map(swell).collect()
    }
}
