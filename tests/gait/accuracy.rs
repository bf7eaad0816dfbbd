//! The simulated figures of `docs/accuracy.md`, from pixels. `--nocapture` prints them.

use gaitd::assessment::{Assessment, CURVE_POINTS, EventKind, LegJoint, Measure};
use gaitd::pose::Side;
use gaitd::sim::{Person, Scenario, Scene, Viewpoint};

use crate::rig::*;

/// The true mean curve of a joint, at each frame of its whole cycles.
fn true_cycles(scene: &Scene, side: Side, joint: LegJoint) -> Vec<f64> {
    let (truth, angles) = (truth(scene), scene.truth().angles_deg);
    let is_contact =
        |it: &&gaitd::assessment::Event| (it.kind, it.side) == (EventKind::InitialContact, side);
    let contacts_s: Vec<f64> = truth.events.iter().filter(is_contact).map(|it| it.time_s).collect();
    let at = |time_s: f64| {
        let place = time_s * scene.frames_per_s;
        let [before, after] =
            [place.floor(), place.ceil()].map(|it| angles.joints[&joint][it as usize].unwrap());
        before + place.fract() * (after - before)
    };
    let point = |point: usize| {
        let share = point as f64 / (CURVE_POINTS - 1) as f64;
        let values =
            contacts_s.windows(2).map(|cycle| at(cycle[0] + share * (cycle[1] - cycle[0])));
        values.sum::<f64>() / (contacts_s.len() - 1) as f64
    };
    (0..CURVE_POINTS).map(point).collect()
}

fn slope(pairs: &[[f64; 2]]) -> f64 {
    let [x, y] =
        [0, 1].map(|axis| pairs.iter().map(|it| it[axis]).sum::<f64>() / pairs.len() as f64);
    pairs.iter().map(|it| (it[0] - x) * (it[1] - y)).sum::<f64>()
        / pairs.iter().map(|it| (it[0] - x).powi(2)).sum::<f64>()
}

#[test]
fn abnormal_peaks_are_not_pulled_toward_normal() {
    use Scenario::*;
    let cases = [Crouch, StiffKnee, DropFoot, HighSteps, ToeWalking]
        .into_iter()
        .flat_map(|scenario| [(scenario, 0.2), (scenario, 0.9)]);
    let measured: Vec<(Scene, Assessment)> = (300..)
        .zip(cases.clone().chain(cases))
        .map(|(seed, (scenario, severity))| {
            let scene =
                Scene { duration_s: 5.5, ..scenario.graded(severity, Viewpoint::Side, seed) };
            let walk = only_walk(filmed(&scene));
            (scene, walk)
        })
        .collect();

    let mut slopes = Vec::new();
    for (joint, name) in ["hip", "knee", "ankle"].into_iter().enumerate() {
        for (sign, peak) in [(1.0, "highest"), (-1.0, "lowest")] {
            let peak_of =
                |curve: &[f64]| sign * curve.iter().map(|deg| sign * deg).fold(f64::MIN, f64::max);
            let pairs = measured.iter().flat_map(|(scene, walk)| {
                Side::BOTH.into_iter().filter_map(|side| {
                    let joint = LegJoint::of(side)[joint];
                    Some([
                        peak_of(&true_cycles(scene, side, joint)),
                        peak_of(walk.curves_deg.get(&joint)?),
                    ])
                })
            });
            slopes.push((name, peak, slope(&pairs.collect::<Vec<_>>())));
        }
    }
    println!("slopes: {slopes:.2?}");
    for (name, peak, slope) in slopes {
        // A known shortfall, which `docs/accuracy.md` states: a crouched hip reads 2° too straight.
        let least = if (name, peak) == ("hip", "lowest") { 0.8 } else { 0.9 };
        assert!((least..=1.1).contains(&slope), "the {name}'s {peak} angle: {slope:.2}");
    }
}

#[test]
fn the_uncertainty_covers_the_true_speed_nine_times_in_ten() {
    let is_covered = |&seed: &u64| {
        let viewpoint = [Viewpoint::Side, Viewpoint::Corridor][seed as usize % 2];
        let scene =
            Scene::pass(Person::adult(seed), viewpoint, 180.0 * (seed / 2 % 2) as f64, seed);
        let walk = only_walk(filmed(&scene));
        let error_m_s = walk.measures[&Measure::Speed] - truth(&scene).speed_m_s;
        let uncertainty_m_s = walk.measures[&Measure::SpeedUncertainty];
        println!("{viewpoint:?}: off by {error_m_s:.3} m/s, uncertain by {uncertainty_m_s}");
        assert!(uncertainty_m_s < 0.05);
        error_m_s.abs() <= uncertainty_m_s
    };
    assert!((400..410).filter(is_covered).count() >= 9);
}
