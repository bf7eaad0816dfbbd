//! The measured Edinburgh Visual Gait Score, against simulated children's true one.

use std::process::Command;

use gaitd::assessment::evgs::{Form, Item};
use gaitd::assessment::{Assessment, View};
use gaitd::clinical::evgs::{Evidence, Plane, join};
use gaitd::pose::Side;
use gaitd::sim::{Child, Scene, SeenFrom};
use serde_json::Value;
use strum::IntoEnumIterator;

use crate::rig::*;
use crate::support::process::{gaitd, output_of, refusal_of};

fn alone(child: &Child, seen_from: SeenFrom) -> Scene {
    let mut scene = child.scene(seen_from);
    scene.actors.truncate(1);
    scene
}

#[test]
fn from_pixels_most_items_that_are_clear_of_an_edge_get_their_true_score() {
    let (mut clear, mut atypical, mut wrong) = (0, 0, Vec::new());
    let is_marked = |(_, child): &(u64, Child)| {
        let form = child.form();
        let is_clearly_atypical = |&(side, item): &(Side, Item)| {
            let (rule, truth) = (item.rule(), form.get(side, item));
            rule.evidence == Evidence::Direct
                && truth.score > 0
                && !rule.is_near_edge(truth.value, false)
        };
        Form::places().filter(is_clearly_atypical).count() >= 3
    };
    for (seed, child) in (100..).map(|seed| (seed, Child::random(seed))).filter(is_marked).take(6) {
        let views = [SeenFrom::Left, SeenFrom::Right, SeenFrom::Front];
        let walks: Vec<Assessment> =
            views.into_iter().flat_map(|view| walks(filmed(&alone(&child, view)))).collect();
        for (side, item, rating) in join(&walks).iter() {
            let (rule, truth) = (item.rule(), child.form().get(side, item));
            if !rating.is_proposal(item) && !rule.is_near_edge(truth.value, false) {
                clear += 1;
                atypical += usize::from(truth.score > 0);
                wrong.extend((rating.score != truth.score).then_some((seed, side, item)));
            }
        }
    }
    assert!(clear >= 20 && atypical >= 4, "{clear} clear, {atypical} atypical");
    println!("{} of {clear} are wrong", wrong.len());
    // Nine in ten would be the aim. `docs/accuracy.md` states the shortfall: a stooped child's knees.
    assert!(5 * wrong.len() <= clear, "of {clear}: {wrong:?}");
}

#[test]
fn a_view_scores_only_what_it_shows_and_the_far_leg_is_a_proposal() {
    let child = Child::random(101);
    let form = |seen_from| -> (View, Form) {
        let scene = alone(&child, seen_from);
        let walk = walk_in(&poses(&scene), &marked(&scene));
        (walk.view, walk.evgs)
    };
    let seen_in = |plane: Plane| -> Vec<Item> {
        let shows = |it: &Item| it.rule().plane == plane && it.rule().evidence != Evidence::Nothing;
        Item::iter().filter(shows).collect()
    };
    let items = |form: &Form, side| form.leg(side).keys().copied().collect::<Vec<_>>();

    let (view, side) = form(SeenFrom::Left);
    assert_eq!((view, items(&side, Side::Left)), (View::Side, seen_in(Plane::Sagittal)));
    assert_eq!([Side::Left, Side::Right].map(|it| side.total(it).items), [8, 1]);
    let moment = |item| side.get(Side::Left, item).unwrap().reading().unwrap().cycle_pct;
    assert_eq!(moment(Item::InitialContact), 0);
    assert!((65..85).contains(&moment(Item::KneeFlexionSwing)));
    assert!((45..65).contains(&moment(Item::HipExtensionStance)));

    for seen_from in [SeenFrom::Front, SeenFrom::Back] {
        let (_, along) = form(seen_from);
        for side in Side::BOTH {
            assert_eq!(items(&along, side), seen_in(Plane::Coronal));
            assert_eq!(along.total(side).items, 0);
            let value = |item| along.get(side, item).unwrap().reading().unwrap().value;
            let truth = |item| child.form().get(side, item).value;
            let (shift, turn) = (Item::TrunkLateralShift, Item::FootRotation);
            assert!((value(shift) - truth(shift)).abs() < 8.0, "{seen_from:?} {side}");
            assert_eq!(value(turn) > 0.0, truth(turn) > 0.0, "{seen_from:?} {side}");
        }
    }
}

#[test]
fn analyze_joins_a_folder_into_one_form_but_never_two_people() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::create_dir(path("later")).unwrap();
    for (name, view) in [("=side.mp4", "side"), ("later/front.mp4", "front")] {
        output_of(gaitd().args(["simulate", "--lines=480", "--view", view]).arg(path(name)));
    }
    let mut analyze = gaitd();
    analyze.current_dir(&folder).args(["analyze", "=side.mp4", "later", "--evgs", "--json"]);
    analyze.arg("--report").arg(path("form.html")).arg("--csv").arg(path("walks.csv"));

    let output = output_of(&mut analyze);
    let lines: Vec<Value> = output.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let [side, front, form] = &lines[..] else { panic!("{output}") };
    let left = &form["evgs"]["left"];
    assert_eq!(left["knee_flexion_swing"]["walk"], side["id"]);
    assert_eq!(left["trunk_lateral_shift"]["walk"], front["id"]);
    assert_eq!(left["knee_flexion_swing"]["score"], 0);
    let page = std::fs::read_to_string(path("form.html")).unwrap();
    assert!(page.matches("The pose at that moment").count() >= 24);
    let sheet = std::fs::read_to_string(path("walks.csv")).unwrap();
    let firsts: Vec<_> = sheet.lines().map(|row| row.split(',').next().unwrap()).collect();
    assert_eq!(firsts, ["\u{feff}video", "'=side.mp4", "later/front.mp4"]);

    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.arg("-i").arg(path("=side.mp4")).args(["-vf", "split,vstack", "-preset", "ultrafast"]);
    output_of(ffmpeg.arg(path("two.mp4")));
    let mut analyze = gaitd();
    analyze.arg("analyze").arg(path("two.mp4")).arg("--evgs");
    assert!(refusal_of(&mut analyze).contains("at the same time"));
    assert!(output_of(analyze.arg("--walks=1")).contains("With proposals"));
}
