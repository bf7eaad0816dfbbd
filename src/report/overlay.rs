//! Draws skeletons and events on a frame, so that a result can be checked by eye.

use nalgebra::{Point2, Vector2};
use serde::{Deserialize, Serialize};

use super::pen::Pen;
use super::stances_s;
use crate::assessment::{Assessment, EventKind, Finding, Outcome, Timing};
use crate::frame::Frame;
use crate::pose::{Joint, Pose, Side};

/// Left and right, brighter than on paper.
const COLOURS: [[u8; 3]; 2] = [[255, 96, 70], [70, 170, 255]];
const WHITE: [u8; 3] = [255; 3];
const BLACK: [u8; 3] = [0; 3];
/// An event is shown from the first frame after it, for this long.
const EVENT_SHOWN_S: f64 = 0.2;
/// The strip shows this much time, with the present in the middle.
const STRIP_S: f64 = 4.0;

/// What is drawn of a pose.
#[derive(Serialize, Deserialize)]
pub struct Figure {
    pub id: u64,
    pub time_s: f64,
    /// Each landmark's pixel and visibility.
    landmarks: Vec<[f32; 3]>,
}

impl Figure {
    pub fn new(id: u64, pose: &Pose) -> Self {
        let landmarks = pose.landmarks.iter().map(|it| [it.pixel.x, it.pixel.y, it.visibility]);
        Self { id, time_s: pose.time_s, landmarks: landmarks.collect() }
    }

    fn at(&self, joint: Joint, side: Side) -> (Point2<f32>, f32) {
        let [x, y, visibility] = self.landmarks[joint.index(side)];
        (Point2::new(x, y), visibility)
    }
}

pub fn draw(frame: &mut Frame, figures: &[Figure], findings: &[Finding]) {
    let now_s = frame.time_s;
    let mut pen = Pen::new(frame);
    figures.iter().for_each(|figure| skeleton(&mut pen, figure));
    let is_near =
        |it: &&Finding| (it.start_s() - STRIP_S / 2.0..it.end_s() + STRIP_S / 2.0).contains(&now_s);
    // Findings that overlap in time get a strip each, from the bottom up.
    let mut row_ends_s: Vec<f64> = Vec::new();
    for finding in findings.iter().filter(is_near) {
        let row =
            row_ends_s.iter().position(|&end_s| end_s < finding.start_s()).unwrap_or_else(|| {
                row_ends_s.push(0.0);
                Strip::new(&pen, row_ends_s.len() - 1, now_s).background(&mut pen);
                row_ends_s.len() - 1
            });
        row_ends_s[row] = finding.end_s();
        let strip = Strip::new(&pen, row, now_s);
        match finding {
            Finding::Walk(walk) => walk_marks(&mut pen, &strip, walk, figures),
            Finding::Refusal(it) => strip.span(&mut pen, [it.start_s, it.end_s], "NO WALK"),
            Finding::Test(test) => match &test.outcome {
                Outcome::Timed(timing) => clock(&mut pen, &strip, test.start_s, timing),
                Outcome::NotTimed { .. } => {
                    strip.span(&mut pen, [test.start_s, test.end_s], "NO TIME")
                }
            },
        }
    }
}

/// A bone that the network doubts is faint.
fn skeleton(pen: &mut Pen, figure: &Figure) {
    use Joint::*;
    let bones = [
        [Shoulder, Elbow],
        [Elbow, Wrist],
        [Shoulder, Hip],
        [Hip, Knee],
        [Knee, Ankle],
        [Ankle, Heel],
        [Heel, Toe],
        [Toe, Ankle],
    ];
    let mut bone = |(from, a): (Point2<f32>, f32), (to, b), colour| {
        pen.line([from, to], 0.22, colour, if a.min(b) > 0.5 { 1.0 } else { 0.45 });
    };
    for joint in [Shoulder, Hip] {
        bone(figure.at(joint, Side::Left), figure.at(joint, Side::Right), WHITE);
    }
    for side in Side::BOTH {
        for [from, to] in bones {
            bone(figure.at(from, side), figure.at(to, side), COLOURS[side as usize]);
        }
    }
}

fn walk_marks(pen: &mut Pen, strip: &Strip, walk: &Assessment, figures: &[Figure]) {
    for side in Side::BOTH {
        for stance_s in stances_s(walk, side) {
            strip.bar(pen, side as usize, stance_s, COLOURS[side as usize]);
        }
    }
    for event in
        walk.events.iter().filter(|it| (0.0..EVENT_SHOWN_S).contains(&(strip.now_s - it.time_s)))
    {
        let (joint, what) = match event.kind {
            EventKind::InitialContact => (Joint::Heel, "CONTACT"),
            EventKind::ToeOff => (Joint::Toe, "TOE-OFF"),
        };
        let colour = COLOURS[event.side as usize];
        strip.label(
            pen,
            event.side as usize,
            &format!("{} {what}", event.side).to_uppercase(),
            colour,
        );
        // A walk does not say whose it is, so a foot is ringed only when there can be no doubt.
        if let [figure] = figures {
            pen.ring(
                figure.at(joint, event.side).0,
                if joint == Joint::Heel { 2.2 } else { 1.2 },
                colour,
            );
        }
    }
}

fn clock(pen: &mut Pen, strip: &Strip, start_s: f64, timing: &Timing) {
    let elapsed_s = (strip.now_s - start_s).clamp(0.0, timing.duration_s);
    strip.bar(pen, 1, [start_s, start_s + timing.duration_s], WHITE);
    strip.label(pen, 0, &format!("{elapsed_s:.2}"), WHITE);
    let phases = timing.phases_s.iter().flat_map(|it| it.labelled());
    let phase_ends_s = phases.scan(start_s, |end_s, (_, time_s)| {
        *end_s += time_s;
        Some(*end_s)
    });
    for mark_s in phase_ends_s.chain(timing.rises_s.iter().copied()) {
        strip.bar(pen, 0, [mark_s - 0.01, mark_s + 0.01], WHITE);
    }
}

/// Two lanes across the picture: labels on the left, and time scrolling past a line on the right.
struct Strip {
    now_s: f64,
    /// Where the present crosses the top edge.
    present: Point2<f32>,
    half_width: f32,
    unit: f32,
}

impl Strip {
    /// In the pen's units.
    const LANE: f32 = 3.6;
    const LABELS: f32 = 27.0;

    fn new(pen: &Pen, row: usize, now_s: f64) -> Self {
        let (size, unit) = (pen.size(), pen.unit());
        let half_width = (size.x - Self::LABELS * unit) / 2.0;
        let top = size.y - 2.0 * Self::LANE * unit * (row + 1) as f32;
        Self { now_s, present: Point2::new(size.x - half_width, top), half_width, unit }
    }

    fn background(&self, pen: &mut Pen) {
        let bottom = self.present + Vector2::y() * 2.0 * Self::LANE * self.unit;
        pen.block(
            [Point2::new(0.0, self.present.y), Point2::new(pen.size().x, bottom.y)],
            BLACK,
            0.7,
        );
        pen.line([self.present, bottom], 0.15, WHITE, 1.0);
    }

    fn middle_of(&self, lane: usize) -> f32 {
        self.present.y + Self::LANE * self.unit * (lane as f32 + 0.5)
    }

    fn bar(&self, pen: &mut Pen, lane: usize, times_s: [f64; 2], colour: [u8; 3]) {
        let [left, right] = times_s.map(|time_s| {
            self.present.x
                + self.half_width
                    * ((time_s - self.now_s) / (STRIP_S / 2.0)).clamp(-1.0, 1.0) as f32
        });
        let y = self.middle_of(lane);
        pen.block(
            [Point2::new(left, y - self.unit), Point2::new(right, y + self.unit)],
            colour,
            0.9,
        );
    }

    fn label(&self, pen: &mut Pen, lane: usize, text: &str, colour: [u8; 3]) {
        pen.write(Point2::new(self.unit, self.middle_of(lane)), text, colour);
    }

    fn span(&self, pen: &mut Pen, times_s: [f64; 2], text: &str) {
        self.bar(pen, 1, times_s, [150; 3]);
        if (times_s[0]..times_s[1]).contains(&self.now_s) {
            self.label(pen, 1, text, WHITE);
        }
    }
}
