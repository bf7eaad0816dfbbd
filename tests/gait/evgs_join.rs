//! One EVGS form from several walks.

use gaitd::assessment::evgs::{Form, Item, Rating, Reading, Source};
use gaitd::assessment::{Assessment, Side};
use gaitd::clinical::evgs::{HEEL_NEVER_DOWN_PCT, join};

use crate::samples;

const KNEE: Item = Item::KneeFlexionSwing;

fn walk(item: Item, value: f64, strides: u8, far_leg: bool) -> Assessment {
    let reading = Reading { strides, far_leg, ..samples::reading(value) };
    let mut walk = Assessment { evgs: Form::default(), ..samples::walk(value.abs() as u64, 4) };
    walk.evgs.insert(Side::Left, item, Rating::measured(item, reading));
    walk
}

#[test]
fn near_strides_are_pooled_and_the_far_leg_only_stands_in() {
    let walks = [walk(KNEE, 30.0, 4, true), walk(KNEE, 48.0, 1, false), walk(KNEE, 56.0, 3, false)];
    let form = join(&walks);
    let rating = form.get(Side::Left, KNEE).unwrap();
    let reading = rating.reading().unwrap();
    assert_eq!((rating.score, reading.value, reading.strides), (0, 54.0, 4));
    assert_eq!(reading.walk, Some(walks[2].id));
    assert_eq!(form.total(Side::Left).items, 1);
    assert_eq!(form.get(Side::Right, KNEE), None);

    let far = join(&walks[..1]);
    assert_eq!(far.total(Side::Left).items, 0);
    assert_eq!(far.total_with_proposals(Side::Left).score, 2);
}

#[test]
fn the_network_seconds_a_measured_item_and_answers_the_rest() {
    let mut front = Assessment { evgs: Form::default(), ..samples::walk(1, 4) };
    front.evgs.add_network_score(Side::Left, KNEE, 1);
    front.evgs.add_network_score(Side::Left, Item::HindfootValgus, 1);
    let form = join(&[walk(KNEE, 60.0, 2, false), front]);
    let knee = form.get(Side::Left, KNEE).unwrap();
    assert!(knee.score == 0 && knee.is_disputed());
    let heel = form.get(Side::Left, Item::HindfootValgus).unwrap();
    assert_eq!(*heel, Rating { score: 1, source: Source::Network });
}

#[test]
fn a_heel_that_never_came_down_is_not_averaged_with_times() {
    let walks = [HEEL_NEVER_DOWN_PCT, 40.0, 60.0].map(|pct| walk(Item::HeelLift, pct, 2, false));
    let form = join(&walks);
    assert_eq!(form.get(Side::Left, Item::HeelLift).unwrap().reading().unwrap().value, 50.0);
}
