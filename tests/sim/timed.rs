//! The timed tests against a stopwatch held to the simulator's true joints.

use std::collections::BTreeMap;

use gaitd::assessment::{NotTimed, Outcome, TestKind, TimedTest, Timing, Trigger};
use gaitd::gait::Camera;
use gaitd::gait::timed::{LONGEST_TEST_S, Stopwatch};
use gaitd::pose::{Joint, Pose, Side};
use gaitd::sim::{Action, Actor, Person, Scenario, Scene, Start, Viewpoint};
use rand::{RngExt, SeedableRng};

const VIEWS: [Viewpoint; 3] = [Viewpoint::Side, Viewpoint::Corridor, Viewpoint::Oblique];
const RISE: Action = Action::Rise { duration_s: 1.2 };
const SIT: Action = Action::Sit { duration_s: 1.2 };
const WAIT: Action = Action::Wait { duration_s: 1.5 };
const ABOUT: Action = Action::Turn { degrees: 180.0 };

fn walk(distance_m: f64) -> Action {
    Action::Walk { distance_m }
}

fn actor(speed_m_s: f64, floor_m: [f64; 2], seated: bool, script: &[Action]) -> Actor {
    let start = Start { floor_m, seated, ..Start::default() };
    Actor::new(Person::adult(1).at_speed(speed_m_s), start, script, 1)
}

fn seated(script: &[Action]) -> Scene {
    Scene::new(Viewpoint::Side, vec![actor(1.1, [-1.5, 0.0], true, script)], 1)
}

/// How a scene reaches the stopwatch.
#[derive(Clone, Default)]
struct Watching {
    go_s: Option<f64>,
    uncalibrated: bool,
    unseen_s: std::ops::Range<f64>,
}

impl Watching {
    /// The poses jitter by up to a pixel, and whoever was unseen returns with a new id.
    fn run(&self, kind: TestKind, scene: &Scene) -> TimedTest {
        let camera = Camera::from_marks(&scene.camera_file()).ok().filter(|_| !self.uncalibrated);
        let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(scene.seed);
        let mut frames: BTreeMap<u64, Vec<(u64, Pose)>> = BTreeMap::new();
        for track in scene.tracks() {
            for mut pose in track.poses.into_iter().filter(|it| !self.unseen_s.contains(&it.time_s))
            {
                let pixels = pose.landmarks.iter_mut().flat_map(|it| it.pixel.iter_mut());
                pixels.for_each(|at| *at += random.random_range(-1.0..1.0));
                let id = 2 * track.id + u64::from(pose.time_s >= self.unseen_s.end);
                frames.entry(pose.time_s.to_bits()).or_default().push((id, pose));
            }
        }
        let mut stopwatch = Stopwatch::new(kind, self.go_s);
        let early = scene.frame_times().find_map(|time_s| {
            let poses = frames.remove(&time_s.to_bits()).unwrap_or_default();
            stopwatch.watch(time_s, &poses, camera.as_ref())
        });
        early.unwrap_or_else(|| stopwatch.finish())
    }
}

fn recorded(kind: TestKind, scene: &Scene) -> TimedTest {
    Watching::default().run(kind, scene)
}

fn after_go(go_s: f64) -> Watching {
    Watching { go_s: Some(go_s), ..Watching::default() }
}

#[track_caller]
fn timing(test: &TimedTest) -> &Timing {
    let Outcome::Timed(timing) = &test.outcome else { panic!("{test:?}") };
    timing
}

#[track_caller]
fn assert_not_timed(test: TimedTest, not_timed: NotTimed) {
    assert_eq!(test.outcome, Outcome::NotTimed { not_timed });
}

#[track_caller]
fn assert_near(found: f64, expected: f64, within: f64) {
    assert!((found - expected).abs() <= within, "{found:.3} for {expected:.3}");
}

/// The first moment from `from_s` on at which either side's `joint` satisfies `test`.
fn when(scene: &Scene, from_s: f64, joint: Joint, test: impl Fn([f64; 3]) -> bool) -> f64 {
    let holds = |&time_s: &f64| {
        Side::BOTH
            .iter()
            .any(|&side| test(scene.actors[0].skeleton(time_s).joint(joint, side).into()))
    };
    (0..20_000).map(|tick| from_s + 0.005 * f64::from(tick)).find(holds).expect("it happens")
}

/// When a shoulder or an ankle has moved a centimetre, which is the least that an eye could see.
fn first_movement_s(scene: &Scene, still_s: f64) -> f64 {
    let moved_s = |joint| {
        let still_at = scene.actors[0].skeleton(still_s).joint(joint, Side::Left).x;
        when(scene, still_s, joint, |[x, ..]| x > still_at + 0.01)
    };
    moved_s(Joint::Shoulder).min(moved_s(Joint::Ankle))
}

fn last_seat_contact_s(scene: &Scene) -> f64 {
    let seated_m = scene.actors[0].skeleton(0.0).mid_hip().z;
    let sit = scene.actors[0].motion.phases().iter().rfind(|it| it.action == "sit").expect("a sit");
    when(scene, sit.start_s, Joint::Hip, |[.., z]| z < seated_m + 0.01)
}

#[test]
fn chair_test_runs_from_the_first_movement_to_the_fifth_seat_contact() {
    for (seed, view) in VIEWS.into_iter().enumerate() {
        let scene = Scenario::Sts5.scene(view, seed as u64);
        let test =
            Watching { uncalibrated: true, ..Watching::default() }.run(TestKind::Sts5, &scene);
        let timing = timing(&test);
        let rises: Vec<_> =
            scene.truth().phases.into_iter().filter(|it| it.action == "rise").collect();
        let hips_m = |time_s| scene.actors[0].skeleton(time_s).mid_hip().z;
        let halfway_m = (hips_m(rises[0].start_s) + hips_m(rises[0].end_s)) / 2.0;

        assert_eq!(
            [timing.started_by, timing.stopped_by],
            [Trigger::FirstMovement, Trigger::FifthSeatContact]
        );
        assert_near(timing.duration_s, last_seat_contact_s(&scene) - rises[0].start_s, 0.2);
        assert_near(timing.to_fifth_stand_s.unwrap(), rises[4].end_s - rises[0].start_s, 0.2);
        assert_eq!(timing.rises_s.len(), 5);
        for (found_s, rise) in timing.rises_s.iter().zip(rises) {
            assert_near(
                *found_s,
                when(&scene, rise.start_s, Joint::Hip, |[.., z]| z > halfway_m),
                0.1,
            );
        }
    }
}

#[test]
fn up_and_go_has_the_phases_of_its_script() {
    let slow = [
        WAIT,
        Action::Rise { duration_s: 3.0 },
        walk(3.0),
        ABOUT,
        walk(3.0),
        ABOUT,
        Action::Sit { duration_s: 3.0 },
        WAIT,
    ];
    let slow = Scene::new(Viewpoint::Side, vec![actor(0.35, [-1.5, 0.0], true, &slow)], 0);
    for (scene, slack) in
        VIEWS.map(|view| (Scenario::Tug.scene(view, 4), 1.0)).into_iter().chain([(slow, 2.0)])
    {
        let true_phases = scene.truth().phases;
        for uncalibrated in [false, true] {
            let test = Watching { uncalibrated, ..Watching::default() }.run(TestKind::Tug, &scene);
            let (timing, phases) = (timing(&test), timing(&test).phases_s.unwrap());

            assert_near(timing.duration_s, last_seat_contact_s(&scene) - 1.5, 0.2 * slack);
            let mut end_s = test.start_s;
            let parts = [phases.rise, phases.walk_out, phases.turn, phases.walk_back];
            for (duration_s, truth) in parts.into_iter().zip(&true_phases[1..]) {
                end_s += duration_s;
                assert_near(end_s, truth.end_s, 0.35 * slack);
            }
            assert_near(end_s + phases.sit, test.end_s, 1e-6);
        }
    }
}

#[test]
fn walks_are_timed_between_their_lines() {
    for view in VIEWS {
        let past = |scene: &Scene, joint, line_m: f64| {
            let toes_m = scene.actors[0].skeleton(0.0).joint(Joint::Toe, Side::Left).x;
            when(scene, 0.0, joint, |[x, ..]| x > toes_m + line_m)
        };
        let scene = Scenario::Walk4.scene(view, 2);
        let test = recorded(TestKind::Walk4, &scene);
        assert_near(
            timing(&test).duration_s,
            past(&scene, Joint::Heel, 4.0) - first_movement_s(&scene, 1.5),
            0.2,
        );

        let scene = Scenario::Walk10.scene(view, 2);
        let test = recorded(TestKind::Walk10, &scene);
        let true_s = past(&scene, Joint::Toe, 8.0) - past(&scene, Joint::Toe, 2.0);
        assert_near(timing(&test).speed_m_s.unwrap(), 6.0 / true_s, 0.03);
    }
}

#[test]
fn a_walk_to_the_start_line_is_not_timed() {
    let script = [WAIT, walk(0.8), WAIT, walk(4.8)];
    let scene = Scene::new(Viewpoint::Side, vec![actor(0.9, [-2.7, 0.0], false, &script)], 0);
    let test = recorded(TestKind::Walk4, &scene);
    assert_near(test.start_s, first_movement_s(&scene, scene.truth().phases[3].start_s), 0.2);
}

#[test]
fn go_starts_the_clock_and_the_result_comes_without_waiting_for_the_end() {
    for (kind, scenario) in [
        (TestKind::Tug, Scenario::Tug),
        (TestKind::Sts5, Scenario::Sts5),
        (TestKind::Walk4, Scenario::Walk4),
    ] {
        let scene = Scenario::scene(scenario, Viewpoint::Side, 0);
        let (by_go, by_movement) = (after_go(0.7).run(kind, &scene), recorded(kind, &scene));
        assert_eq!((by_go.start_s, timing(&by_go).started_by), (0.7, Trigger::Go));
        assert_near(by_go.end_s, by_movement.end_s, 0.02);
        assert_not_timed(after_go(2.4).run(kind, &scene), NotTimed::FalseStart);
    }
}

#[test]
fn a_test_that_was_not_done_properly_gets_a_reason_and_no_time() {
    use {NotTimed::*, TestKind::*};
    let rises = |count: usize, then: &[Action]| {
        [&[WAIT], &vec![[RISE, SIT]; count].concat()[..], then, &[WAIT]].concat()
    };
    for (kind, scene, why) in [
        (Sts5, seated(&rises(4, &[])), TooFewRises),
        (Sts5, seated(&rises(4, &[RISE])), NotSeatedAgain),
        (Sts5, Scenario::Exercising.scene(Viewpoint::Side, 0), NoRise),
        (Tug, seated(&rises(2, &[])), NoReturn),
        (Tug, seated(&[WAIT, RISE, walk(3.0), WAIT]), NoReturn),
        (Tug, seated(&[WAIT, RISE, walk(3.0), ABOUT, SIT, WAIT]), NoReturn),
        (Tug, seated(&[WAIT, RISE, walk(3.0), ABOUT, walk(3.0), WAIT]), NotSeatedAgain),
        (Tug, seated(&[WAIT, RISE, walk(1.8), ABOUT, walk(1.8), ABOUT, SIT, WAIT]), WrongDistance),
        (Walk10, Scenario::Walk4.scene(Viewpoint::Side, 0), TooShort),
        (Walk4, Scenario::Normal.scene(Viewpoint::Side, 0), NoStandingStart),
        (Walk4, Scenario::Normal.scene(Viewpoint::Corridor, 0), NoStandingStart),
    ] {
        assert_not_timed(recorded(kind, &scene), why);
    }
}

#[test]
fn a_test_that_cannot_be_seen_gets_a_reason_and_no_time() {
    let uncalibrated = Watching { uncalibrated: true, ..Watching::default() };
    let walk4 = Scenario::Walk4.scene(Viewpoint::Side, 0);
    assert_not_timed(uncalibrated.run(TestKind::Walk4, &walk4), NotTimed::NeedsFloorMarks);
    let cut_short = Scene { duration_s: 3.0, ..walk4 };
    assert_not_timed(after_go(1.0).run(TestKind::Walk4, &cut_short), NotTimed::Interrupted);

    let hidden = Watching { unseen_s: 4.0..5.0, ..Watching::default() };
    for (kind, scenario) in [(TestKind::Tug, Scenario::Tug), (TestKind::Sts5, Scenario::Sts5)] {
        assert_not_timed(
            hidden.run(kind, &scenario.scene(Viewpoint::Side, 0)),
            NotTimed::LostFromSight,
        );
    }
    let empty =
        Scene { duration_s: LONGEST_TEST_S + 2.0, ..Scene::new(Viewpoint::Side, Vec::new(), 0) };
    assert_not_timed(after_go(1.0).run(TestKind::Tug, &empty), NotTimed::NobodySeen);
}

#[test]
fn a_passer_by_is_not_timed_and_a_second_candidate_withholds_the_time() {
    let script = [WAIT, walk(5.0)];
    let mut scene = Scene::new(Viewpoint::Side, vec![actor(0.6, [-2.4, 0.0], false, &script)], 0);
    let alone = after_go(1.0).run(TestKind::Walk4, &scene);

    scene.actors.push(actor(1.4, [-5.0, 0.8], false, &[walk(10.0)]));
    assert_near(after_go(1.0).run(TestKind::Walk4, &scene).end_s, alone.end_s, 0.02);
    scene.actors[1] = actor(1.0, [-2.4, 0.8], false, &script);
    assert_not_timed(recorded(TestKind::Walk4, &scene), NotTimed::SeveralPeople);
    assert_not_timed(after_go(1.0).run(TestKind::Walk4, &scene), NotTimed::SeveralPeople);
}
