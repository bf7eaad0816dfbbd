//! Decides which swings make a walk, and what other movement is.

use nalgebra::{Point2, Vector2};

use super::moment::Moment;
use super::pass::Pass;
use super::signal::{Series, Shape};
use super::swing::{Print, Swing};
use crate::assessment::{Event, EventKind, MAX_STEPS, Reason, View};
use crate::pose::{Joint, Side};
use crate::statistics::{mean, median, quantile, weighted_mean};

const MIN_CONTACTS: usize = 3;
/// A stride is at least this many heights long, and this share of the bout's usual.
const MIN_STRIDE: f64 = 0.035;
const MIN_STRIDE_SHARE: f64 = 0.25;
/// A last stride shorter than this share of the one before only closes the feet, or ends beyond the
/// picture's edge, where the network squeezes the foot back in.
const CLOSING_SHARE: f64 = 0.75;
/// With more of its frames off its path, a swing, or a whole walk, may be of the wrong leg or person.
const MAX_SWING_STRAYED: f64 = 0.45;
const MAX_WALK_STRAYED: f64 = 0.18;
/// As a logarithm, from one swing to the next.
const MAX_STRIDE_CHANGE: f64 = 0.4;
/// In heights: how far a walk's footprints must move in the picture itself, since apparent size
/// also changes when someone bends.
const MIN_PICTURE_TRAVEL: f64 = 0.15;
/// The share of half a swing, and the time of stance, that must be seen to time the event between them.
const MIN_HALF_SEEN: f64 = 0.3;
const MIN_STANCE_SEEN_S: f64 = 0.03;
/// Except from the side, a first contact errs by 30 ms with less than this share of its half swing
/// seen, and by half that with more. In a walk of one stride, that is 3% of the cadence.
const MIN_FIRST_LANDING_SEEN: f64 = 0.7;
/// A footprint seen for less time than this is only a guess.
const MIN_PRINT_SEEN_S: f64 = 0.06;
/// Of feet in plain view, a swing's fit sees about two thirds of the stance that follows.
const MIN_STANCE_SHARE_SEEN: f64 = 0.3;
/// 300 steps a minute: anything quicker is jitter.
const SHORTEST_STEP_S: f64 = 0.2;
/// A runner's hips are lowest over the planted foot, where a walker's are highest. In heights.
const RUNNING_DIP: f64 = 0.006;
/// A walker has both feet down for a fifth of each step. The fit understates a runner's flight.
const MIN_BOTH_DOWN: f64 = 0.09;
const SLOWEST_RUNNING_STEP_S: f64 = 0.52;

/// Alternate swings in one direction. The first may lack its toe-off, and the last its contact.
pub struct Walk<'a> {
    pub pass: &'a Pass,
    pub swings: &'a [Swing],
    last_swing_lands: bool,
}

/// One stance of one foot.
pub struct Footprint {
    pub side: Side,
    pub print: Print,
    /// When the body passes over it: the middle of the other leg's swing.
    pub passed_s: Option<f64>,
    /// How well both halves of that swing were seen, from 0 to 1.
    pub clarity: f64,
}

impl Footprint {
    pub fn is_seen(&self) -> bool {
        self.print.seen_s >= MIN_PRINT_SEEN_S
    }
}

pub fn walks<'a>(pass: &'a Pass, swings: &'a [Swing]) -> Vec<Walk<'a>> {
    let advance = |swing: &Swing| {
        let end = |print: &Print| (print.pixels[0], print.size_px);
        pass.lens
            .travel(end(&swing.from), end(&swing.to))
            .dot(&pass.heading_at(pass.nearest(swing.timing.middle_s)))
    };
    let least =
        MIN_STRIDE.max(MIN_STRIDE_SHARE * quantile(swings.iter().map(advance), 0.6).unwrap_or(0.0));
    let is_stride = |swing: &Swing| {
        advance(swing) >= least
            && swing.seen[0] + swing.seen[1] >= MIN_HALF_SEEN
            && swing.strayed <= MAX_SWING_STRAYED
    };
    let follows = |a: &Swing, b: &Swing| {
        let step_s = b.timing.contact_s() - a.timing.contact_s();
        is_stride(a) && is_stride(b) && step_s >= SHORTEST_STEP_S
    };
    let lands = |swings: &[Swing]| match swings {
        [.., before, last] => advance(last) >= CLOSING_SHARE * advance(before),
        _ => true,
    };
    let pieces = swings.chunk_by(follows).flat_map(even_pieces);
    pieces
        .map(|swings| Walk { pass, swings, last_swing_lands: lands(swings) })
        .filter(|walk| walk.firm_contacts() >= MIN_CONTACTS)
        .collect()
}

/// Each piece starts with the swing that ended the last, so that no step is lost between them.
fn even_pieces(chain: &[Swing]) -> impl Iterator<Item = &[Swing]> {
    let steps = chain.len() - 1;
    let pieces = steps.div_ceil(MAX_STEPS);
    (0..pieces).map(move |piece| &chain[piece * steps / pieces..=(piece + 1) * steps / pieces])
}

impl Walk<'_> {
    /// Within the walk, the swings on either side vouch for an event that is hidden itself.
    pub fn toe_off_s(&self, index: usize) -> Option<f64> {
        let swing = self.swings.get(index)?;
        let is_seen = swing.seen[0] >= MIN_HALF_SEEN && swing.from.seen_s >= MIN_STANCE_SEEN_S;
        (index > 0 || is_seen)
            .then(|| swing.timing.toe_off_s())
            .filter(|&time_s| self.was_watched(time_s))
    }

    pub fn contact_s(&self, index: usize) -> Option<f64> {
        let swing = self.swings.get(index)?;
        let lands = self.last_swing_lands && swing.to.seen_s >= MIN_STANCE_SEEN_S;
        let is_seen = swing.seen[1] >= MIN_HALF_SEEN;
        (if index + 1 == self.swings.len() { is_seen && lands } else { is_seen || index > 0 })
            .then(|| swing.timing.contact_s())
            .filter(|&time_s| self.was_watched(time_s))
    }

    fn was_watched(&self, time_s: f64) -> bool {
        let moments = &self.pass.moments;
        (moments[0].time_s..=moments[moments.len() - 1].time_s).contains(&time_s)
    }

    /// The index of each swing whose contact is known, with its time.
    pub fn contacts(&self) -> impl Iterator<Item = (usize, f64)> {
        (0..self.swings.len()).filter_map(|index| Some((index, self.contact_s(index)?)))
    }

    fn firm_contacts(&self) -> usize {
        let is_glimpsed =
            self.view() != View::Side && self.swings[0].seen[1] < MIN_FIRST_LANDING_SEEN;
        self.contacts().filter(|&(index, _)| index > 0 || !is_glimpsed).count()
    }

    /// In order of time.
    pub fn events(&self) -> Vec<Event> {
        let of_swing = |(index, swing): (usize, &Swing)| {
            let side = swing.side;
            let times = [
                (EventKind::ToeOff, self.toe_off_s(index)),
                (EventKind::InitialContact, self.contact_s(index)),
            ];
            times
                .into_iter()
                .filter_map(move |(kind, time_s)| Some(Event { kind, side, time_s: time_s? }))
        };
        let mut events: Vec<Event> = self.swings.iter().enumerate().flat_map(of_swing).collect();
        events.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
        events
    }

    /// From the first swing's start to the last one's end, as far as they were watched.
    pub fn moments(&self) -> &[Moment] {
        self.pass.between(
            self.swings[0].timing.toe_off_s(),
            self.swings[self.swings.len() - 1].timing.contact_s(),
        )
    }

    /// As far as the walker alone shows it.
    pub fn view(&self) -> View {
        self.pass.view_at(self.swings[self.swings.len() / 2].timing.middle_s)
    }

    /// The starts and ends of one leg's whole gait cycles, from contact to contact.
    pub fn cycles(&self, side: Side) -> impl Iterator<Item = (f64, f64)> {
        let own = self.contacts().filter(move |&(index, _)| self.swings[index].side == side);
        own.filter_map(|(index, start_s)| Some((start_s, self.contact_s(index + 2)?)))
    }

    /// In order. Swing `k` leaves footprint `k` and makes footprint `k + 2`.
    pub fn footprints(&self) -> Vec<Footprint> {
        let footprint = |index: usize| {
            let made = index.checked_sub(2).map(|earlier| self.swings[earlier].to);
            let left = self.swings.get(index).map(|swing| swing.from);
            // Both fits saw much the same frames of the stance; the one that saw more is kept.
            let print = made
                .into_iter()
                .chain(left)
                .max_by(|a, b| a.seen_s.total_cmp(&b.seen_s))
                .expect("there are three swings");
            let whole_swings =
                &self.swings[..self.swings.len() - usize::from(!self.last_swing_lands)];
            let passing = index.checked_sub(1).and_then(|other| whole_swings.get(other));
            Footprint {
                side: self.swings[index % 2].side,
                print: if index < whole_swings.len() + 2 {
                    print
                } else {
                    Print { seen_s: 0.0, ..print }
                },
                passed_s: passing.map(|swing| swing.timing.middle_s),
                clarity: passing
                    .map_or(0.0, |swing| (2.0 * swing.seen[0].min(swing.seen[1])).min(1.0)),
            }
        };
        (0..self.swings.len() + 2).map(footprint).collect()
    }

    /// The network also places feet that it cannot see, but not on the silhouette.
    pub fn shows_feet(&self) -> Result<(), Reason> {
        let stances = self.swings.windows(3).map(|three| {
            three[0].to.seen_s / (three[2].timing.toe_off_s() - three[0].timing.contact_s())
        });
        (median(stances) >= Some(MIN_STANCE_SHARE_SEEN)).then_some(()).ok_or(Reason::FeetHidden)
    }

    /// Why this is no walk after all.
    pub fn refusal(&self) -> Option<&'static str> {
        if !self.travels() {
            Some("moving on the spot")
        } else if self.pass.is_backwards() {
            Some("walking backwards")
        } else if self.is_running() {
            Some("running")
        } else {
            self.is_muddled().then_some("the legs could not be told apart")
        }
    }

    /// Both feet keep up with the body, so even in a limp their strides are alike.
    fn is_muddled(&self) -> bool {
        let stride = |swing: &Swing| {
            let is_seen = swing.from.seen_s.min(swing.to.seen_s) >= MIN_PRINT_SEEN_S;
            is_seen.then(|| (swing.to.pixels[0] - swing.from.pixels[0]).norm() / swing.to.size_px)
        };
        let changes = self
            .swings
            .windows(2)
            .filter_map(|pair| Some((stride(&pair[1])? / stride(&pair[0])?).ln().abs()));
        let strayed =
            self.swings.iter().map(|swing| (swing.strayed, swing.from.seen_s + swing.to.seen_s));
        median(changes) > Some(MAX_STRIDE_CHANGE) || weighted_mean(strayed) > Some(MAX_WALK_STRAYED)
    }

    fn travels(&self) -> bool {
        let footprints = self.footprints();
        let seen: Vec<&Print> = footprints
            .iter()
            .map(|foot| &foot.print)
            .filter(|print| print.seen_s >= MIN_STANCE_SEEN_S)
            .collect();
        // Between the feet, so that the width of the stance is not taken for travel.
        let stances: Vec<Point2<f64>> = seen
            .windows(2)
            .map(|pair| nalgebra::center(&pair[0].pixels[0], &pair[1].pixels[0]))
            .collect();
        let shift =
            |(index, pair): (usize, &[Point2<f64>])| (pair[1] - pair[0]) / seen[index + 1].size_px;
        stances.windows(2).enumerate().map(shift).sum::<Vector2<f64>>().norm() >= MIN_PICTURE_TRAVEL
    }

    fn is_running(&self) -> bool {
        let steps = || self.swings.windows(2).map(|pair| (pair[0].timing, pair[1].timing));
        let step_s = median(steps().map(|(a, b)| b.middle_s - a.middle_s)).unwrap_or(f64::MAX);
        let hips: Series = self
            .moments()
            .iter()
            .map(|moment| {
                (moment.time_s, moment.middle(Joint::Hip).y - moment.scene_shift_px.y, 1.0)
            })
            .collect();
        let level = |time_s: f64| {
            Some(
                hips.smooth_at(time_s, step_s / 8.0, Shape::Slope)?
                    - hips.smooth_at(time_s, step_s, Shape::Curve)?,
            )
        };
        let dips = steps().filter_map(|(a, b)| {
            let over_foot = (level(a.middle_s)? + level(b.middle_s)?) / 2.0;
            Some(
                (over_foot - level((a.middle_s + b.middle_s) / 2.0)?)
                    / self.pass.nearest(a.middle_s).size_px,
            )
        });
        let both_down_s = mean(steps().map(|(a, b)| b.toe_off_s() - a.contact_s())).unwrap_or(0.0);
        step_s < SLOWEST_RUNNING_STEP_S
            && (median(dips).is_some_and(|dip| dip > RUNNING_DIP)
                || both_down_s < MIN_BOTH_DOWN * step_s)
    }
}
