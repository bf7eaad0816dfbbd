//! Simulated children really have the deviations that their truth names.

use gaitd::assessment::evgs::Item;
use gaitd::pose::{Joint, Side};
use gaitd::sim::{Action, Child, Motion, Person, SeenFrom, SideGait, Start, TrueForm};
use strum::IntoEnumIterator;

#[test]
fn every_item_is_often_atypical_and_the_commoner_answer_is_right_as_often_as_in_cgv() {
    let forms: Vec<_> = (0..200).map(|seed| Child::random(seed).form()).collect();
    let mut baseline = 0.0;
    for item in Item::iter() {
        let mut shares = [0.0_f64; 3];
        for (form, side) in forms.iter().flat_map(|form| Side::BOTH.map(|side| (form, side))) {
            shares[usize::from(form.get(side, item).score)] += 0.5 / forms.len() as f64;
        }
        assert!((0.55..0.85).contains(&shares[0]), "{item}: {shares:?}");
        baseline += shares[0].max(1.0 - shares[0]) / Item::iter().len() as f64;
    }
    assert!((0.695..0.725).contains(&baseline), "{baseline}");
}

#[test]
fn the_true_form_reads_each_setting_on_its_own_leg_in_any_direction() {
    type Change = fn(&mut SideGait);
    let changes: [(Item, Change, f64); 7] = [
        (Item::InitialContact, |leg| leg.sole_landing_deg = -20.0, -20.0),
        (Item::HindfootValgus, |leg| leg.valgus_deg = 12.0, 12.0),
        (Item::FootRotation, |leg| leg.toe_out_deg += 20.0, 20.0),
        (Item::KneeProgression, |leg| leg.knee_in_deg = 20.0, -20.0),
        (Item::KneeExtensionStance, |leg| leg.crouch_deg = 20.0, 20.0),
        (Item::KneeTerminalSwing, |leg| leg.knee_landing_deg = 20.0, 20.0),
        (Item::KneeFlexionSwing, |leg| leg.knee_swing_deg = 20.0, 20.0),
    ];
    let form = |side, change: Change, heading_deg| {
        let mut person = Person::adult(1);
        person.gait = person.gait.with(&[side], change);
        let (start, script) =
            (Start { heading_deg, ..Start::default() }, [Action::Walk { distance_m: 7.0 }]);
        TrueForm::of(&Motion::new(person, start, &script, 0)).unwrap()
    };
    let before = form(Side::Left, |_| {}, 0.0);
    for (item, change, expected) in changes {
        for (side, heading_deg) in [(Side::Left, 0.0), (Side::Right, 130.0)] {
            let after = form(side, change, heading_deg);
            let moved = |side| after.get(side, item).value - before.get(side, item).value;
            assert!((moved(side) - expected).abs() < 4.0, "{side} {item}: {}", moved(side));
            assert!(
                moved(side.other()).abs() < 4.0,
                "{item} of the other leg: {}",
                moved(side.other())
            );
        }
    }
}

#[test]
fn a_child_stays_above_the_floor_and_makes_the_same_walk_before_every_camera() {
    for seed in 0..12 {
        let child = Child::random(seed);
        for seen_from in SeenFrom::ALL {
            let scene = child.scene(seen_from);
            let truth = scene.truth();
            assert_eq!(truth.evgs, Some(child.form()));
            assert!(truth.longest.unwrap().steps.len() >= 5, "{seed} from {seen_from}");
            for time_s in scene.frame_times() {
                let [child, adult] = [0, 1].map(|actor| scene.actors[actor].skeleton(time_s));
                assert!((child.mid_hip() - adult.mid_hip()).xy().norm() < 2.0, "{seed}");
                assert!(Side::BOTH.iter().all(|&side| child.joint(Joint::Toe, side).z > 0.0));
            }
        }
    }
}
