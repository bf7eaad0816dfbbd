//! Notices that a calibrated camera no longer points where it did.

use super::grid::Grid;
use super::tracker::Tracker;
use crate::calibration::SceneEdges;
use crate::frame::Frame;

const CHECK_EVERY_S: f64 = 0.25;
/// This many checks in a row change the verdict, so that a passing trolley does not.
const CHECKS_TO_CHANGE: u32 = 4;
/// Half a cell is 0.3% of the picture's width, which moves a far footprint by centimetres.
const MAX_SLIDE_CELLS: f32 = 0.5;
/// Edges that correlate less than this, at every slide, are another view.
const MIN_LIKENESS: f32 = 0.5;
/// A dark or blank picture, with edges fainter than this many levels of luma, says nothing.
const MIN_EDGE_SPREAD: f32 = 0.15;
/// In a picture that is clear, one axis may be this faint and still count. A corridor has few level
/// edges, and yet a tilt is what spoils its metres most.
const MIN_AXIS_SPREAD: f32 = 0.05;
const STORED_PER_LEVEL: f32 = 100.0;

pub fn scene_edges(frame: &Frame) -> SceneEdges {
    edges_of(&Grid::of(frame))
}

fn edges_of(grid: &Grid) -> SceneEdges {
    let (columns, rows) = (1..grid.width.saturating_sub(1), 1..grid.height.saturating_sub(1));
    // The root keeps one bright window from outweighing the rest of the room.
    let strength = |slopes: &mut dyn ExactSizeIterator<Item = f32>| {
        let count = slopes.len() as f32;
        (STORED_PER_LEVEL * slopes.map(|slope| slope.abs().sqrt()).sum::<f32>() / count) as u16
    };
    SceneEdges {
        columns: columns
            .clone()
            .map(|x| strength(&mut rows.clone().map(|y| grid.slope(x, y).x)))
            .collect(),
        rows: rows.map(|y| strength(&mut columns.clone().map(|x| grid.slope(x, y).y))).collect(),
    }
}

pub struct KnockWatch {
    reference: Option<SceneEdges>,
    checked_s: f64,
    moved: bool,
    contrary_checks: u32,
    was_empty: bool,
}

impl KnockWatch {
    /// Without a reference, the first clear view of the empty room becomes one.
    pub fn new(reference: Option<SceneEdges>) -> Self {
        Self { reference, checked_s: f64::MIN, moved: false, contrary_checks: 0, was_empty: false }
    }

    pub fn reference(&self) -> Option<&SceneEdges> {
        self.reference.as_ref()
    }

    /// Turns false again once the camera is put back.
    pub fn has_moved(&self) -> bool {
        self.moved
    }

    pub fn check(&mut self, tracker: &Tracker) {
        let Some(grid) =
            tracker.grid().filter(|grid| (grid.time_s - self.checked_s).abs() >= CHECK_EVERY_S)
        else {
            return;
        };
        self.checked_s = grid.time_s;
        let (now, is_empty) = (edges_of(grid), tracker.people().next().is_none());
        // The tracker needs a few frames to find someone who is there from the start.
        let is_empty = std::mem::replace(&mut self.was_empty, is_empty) && is_empty;
        let spread = |edges: &[u16]| detail(edges, edges.len()).map_or(0.0, |it| it.spread);
        if spread(&now.columns).max(spread(&now.rows)) < MIN_EDGE_SPREAD {
            return;
        }
        let Some(reference) = &self.reference else {
            self.reference = is_empty.then_some(now);
            return;
        };
        let axes =
            [best_slide(&reference.columns, &now.columns), best_slide(&reference.rows, &now.rows)];
        let (matched, unlike): (Vec<&Slide>, Vec<&Slide>) =
            axes.iter().flatten().partition(|axis| axis.likeness >= MIN_LIKENESS);
        // People can hide the room, so only an empty one can be called another view.
        let moved = matched.iter().any(|axis| axis.cells.abs() > MAX_SLIDE_CELLS)
            || (is_empty && !unlike.is_empty());
        if !moved && (matched.is_empty() || !unlike.is_empty()) {
            return;
        }
        self.contrary_checks = if moved == self.moved { 0 } else { self.contrary_checks + 1 };
        if self.contrary_checks == CHECKS_TO_CHANGE {
            (self.moved, self.contrary_checks) = (moved, 0);
        }
    }
}

struct Slide {
    cells: f32,
    likeness: f32,
}

fn best_slide(reference: &[u16], now: &[u16]) -> Option<Slide> {
    let (reference, now) = (detail(reference, now.len())?.shape, detail(now, now.len())?.shape);
    let likeness = |slide: isize| {
        let pairs = reference
            .iter()
            .skip((-slide).max(0) as usize)
            .zip(now.iter().skip(slide.max(0) as usize));
        pairs.map(|(a, b)| a * b).sum::<f32>()
    };
    let reach = now.len() as isize / 4;
    // Doors and tiles repeat, so a far match must be clearly better than a near one.
    let score = |slide: isize| likeness(slide) - if slide.abs() > 1 { 0.15 } else { 0.0 };
    let best = (-reach..=reach).max_by(|&a, &b| score(a).total_cmp(&score(b)))?;
    let [before, peak, after] = [best - 1, best, best + 1].map(likeness);
    let between = (0.5 * (after - before) / (2.0 * peak - before - after)).clamp(-1.0, 1.0);
    Some(Slide { cells: best as f32 + between, likeness: peak })
}

/// Edge strengths less their local mean.
struct Detail {
    /// Scaled to unit length.
    shape: Vec<f32>,
    spread: f32,
}

/// At `length` places; `None` if faint.
fn detail(edges: &[u16], length: usize) -> Option<Detail> {
    let last = edges.len().checked_sub(1)?;
    let at = |index: usize| {
        // The border cells are missing from both, and a grid's size depends a little on the resolution.
        let place = ((index as f32 + 1.5) * (edges.len() + 2) as f32 / (length + 2) as f32 - 1.5)
            .clamp(0.0, last as f32);
        let [a, b] = [place.floor(), place.ceil()].map(|place| f32::from(edges[place as usize]));
        (a + place.fract() * (b - a)) / STORED_PER_LEVEL
    };
    let local_mean = |index: usize| {
        let near = index.saturating_sub(5)..(index + 6).min(length);
        near.clone().map(at).sum::<f32>() / near.len() as f32
    };
    let detail: Vec<f32> = (0..length).map(|index| at(index) - local_mean(index)).collect();
    let norm = detail.iter().map(|value| value * value).sum::<f32>().sqrt();
    let spread = norm / (length as f32).sqrt();
    (spread > MIN_AXIS_SPREAD)
        .then(|| Detail { shape: detail.iter().map(|value| value / norm).collect(), spread })
}
