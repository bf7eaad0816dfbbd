//! Follows up to three people from frame to frame.
//!
//! Motion proposes a place, the network's presence flag confirms a person, and their landmarks
//! carry the crop on. In doubt a person gets no pose for the frame, and after a while a new id:
//! a broken track loses a walk, where a mixed one would give a wrong one.

use anyhow::Result;
use nalgebra::Point2;

use super::area::Area;
use super::grid::Grid;
use super::look::{Eye, Sighting};
use super::motion::MotionGate;
use super::person::Person;
use super::search::Search;
use crate::calibration::Zone;
use crate::frame::Frame;
use crate::model::pose::PoseNetwork;
use crate::pose::{Joint, Pose, Side};

pub const MAX_PEOPLE: usize = 3;
/// Frames closer than this are passed over: more than 60 a second adds cost and no accuracy.
const MIN_FRAME_GAP_S: f64 = 0.0125;
/// Long enough for one person to pass behind another.
const MAX_UNSEEN_S: f64 = 0.7;
/// Someone who has been missed for this long is looked for only this often.
const LOST_AFTER_S: f64 = 0.25;
const LOST_LOOK_S: f64 = 0.09;
/// Someone who keeps still is looked at this rarely, and after a while left to the motion gate.
const STILL_LOOK_S: f64 = 0.2;
const MAX_STILL_S: f64 = 8.0;
/// Two sightings this close, in crop sides, are of one body.
const SAME_BODY: f32 = 0.05;
/// A new person must be this certain, and found again where the previous look put them.
const NEW_PRESENCE: f32 = 0.8;
const SETTLED_OVERLAP: f32 = 0.8;
const LOOKS_TO_SETTLE: usize = 4;
/// In a smaller crop no leg can be made out.
const MIN_CROP_PX: f32 = 40.0;

pub struct Tracker {
    eye: Eye,
    /// In shares of the picture's width and height.
    ignored_zones: Vec<Zone>,
    scene: Option<Scene>,
    next_id: u64,
}

/// All that holds only while frames follow on from each other.
struct Scene {
    gate: MotionGate,
    search: Search,
    people: Vec<Person>,
}

impl Tracker {
    /// The zones are in shares of the picture's width and height.
    pub fn new(network: PoseNetwork, ignored_zones: Vec<Zone>) -> Self {
        Self { eye: Eye::new(network), ignored_zones, scene: None, next_id: 0 }
    }

    /// The ids of those being followed. An id that has left this list never returns.
    pub fn people(&self) -> impl Iterator<Item = u64> {
        self.scene.iter().flat_map(|scene| &scene.people).map(|person| person.id)
    }

    /// From now on, poses come with their [`crate::pose::Greys`].
    pub fn keep_greys(&mut self) {
        self.eye.keeps_greys = true;
    }

    /// How often the network has run.
    pub fn looks(&self) -> u64 {
        self.eye.looks()
    }

    pub(super) fn grid(&self) -> Option<&Grid> {
        self.scene.as_ref().map(|scene| scene.gate.grid())
    }

    /// Forgets everyone. Needed before a frame of another size, or from an earlier time.
    pub fn reset(&mut self) {
        self.scene = None;
    }

    /// The pose of each person seen in this frame, with their id.
    pub fn push(&mut self, frame: &Frame) -> Result<Vec<(u64, Pose)>> {
        let Some(scene) = &mut self.scene else {
            self.scene = Some(Scene {
                gate: MotionGate::new(frame),
                search: Search::default(),
                people: Vec::new(),
            });
            return Ok(Vec::new());
        };
        let bodies: Vec<Area> =
            scene.people.iter().map(|person| person.body_at(frame.time_s)).collect();
        if frame.time_s - scene.gate.grid().time_s < MIN_FRAME_GAP_S
            || !scene.gate.update(frame, &bodies)
        {
            return Ok(Vec::new());
        }
        let is_ignored = |pixel: Point2<f32>| {
            let share = [
                f64::from(pixel.x) / frame.width() as f64,
                f64::from(pixel.y) / frame.height() as f64,
            ];
            self.ignored_zones.iter().any(|zone| zone.contains(share))
        };

        let mut seen = scene.follow(&mut self.eye, frame)?;
        let newcomer = scene.find_newcomer(&mut self.eye, frame, &seen, is_ignored)?;
        seen.retain(|(_, sighting)| !is_ignored(sighting.pose.middle(Joint::Hip)));
        for (id, sighting) in &seen {
            scene
                .people
                .iter_mut()
                .filter(|person| person.id == *id)
                .for_each(|person| person.update(sighting));
        }
        if let Some(sighting) =
            newcomer.filter(|sighting| !is_ignored(sighting.pose.middle(Joint::Hip)))
        {
            let id = scene.admit(&sighting, &mut self.next_id);
            seen.push((id, sighting));
        }
        // Among several people, hips that are off their own mask may be half someone else's.
        if scene.people.len() > 1 {
            seen.retain(|(_, it)| it.pose.silhouette.covers(it.pose.middle(Joint::Hip)));
        }
        hide_what_is_behind(&mut seen);
        Ok(seen.into_iter().map(|(id, sighting)| (id, sighting.pose)).collect())
    }
}

/// The network takes a nearer person's limbs for those of the person behind.
fn hide_what_is_behind(seen: &mut [(u64, Sighting)]) {
    seen.sort_by(|a, b| b.1.framing.max.y.total_cmp(&a.1.framing.max.y));
    for index in 1..seen.len() {
        let (nearer, further) = seen.split_at_mut(index);
        for landmark in &mut further[0].1.pose.landmarks[Joint::Knee.index(Side::Left)..] {
            if nearer.iter().any(|(_, other)| other.pose.silhouette.covers(landmark.pixel)) {
                landmark.visibility = 0.0;
            }
        }
    }
}

impl Scene {
    fn follow(&mut self, eye: &mut Eye, frame: &Frame) -> Result<Vec<(u64, Sighting)>> {
        let now_s = frame.time_s;
        let picture = Area::of(frame);
        self.people.retain(|person| {
            now_s - person.seen_s <= MAX_UNSEEN_S
                && now_s - person.moved_s <= MAX_STILL_S
                && (person.looked_s == person.seen_s
                    || picture.contains(person.crop_at(now_s).centre()))
        });
        // People who may overlap, and the networks that look within silhouettes, need every mask.
        let may_carry = self.people.len() == 1 && !eye.keeps_greys;
        let mut claims = Vec::new();
        for person in &mut self.people {
            if self.gate.is_moving_in(&person.body_at(now_s)) {
                person.moved_s = now_s;
            }
            let is_active = person.moved_s == now_s && now_s - person.seen_s < LOST_AFTER_S;
            let wait_s = if person.looked_s > person.seen_s { LOST_LOOK_S } else { STILL_LOOK_S };
            if !is_active && now_s - person.looked_s < wait_s {
                continue;
            }
            person.looked_s = now_s;
            let carried = person.fresh_silhouette(now_s).filter(|_| may_carry);
            if let Some(sighting) =
                eye.look(frame, &person.crop_at(now_s), self.gate.scene_shift_px(), carried)?
            {
                claims.push((person.mismatch(&sighting), person.id, sighting));
            }
        }
        // A body that two people claim goes to the better match; the other is hidden behind it.
        claims.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut seen: Vec<(u64, Sighting)> = Vec::new();
        for (mismatch, id, sighting) in claims {
            if mismatch < 1.0
                && seen.iter().all(|(_, other)| other.distance_to(&sighting) > SAME_BODY)
            {
                seen.push((id, sighting));
            }
        }
        Ok(seen)
    }

    fn find_newcomer(
        &mut self,
        eye: &mut Eye,
        frame: &Frame,
        seen: &[(u64, Sighting)],
        is_ignored: impl Fn(Point2<f32>) -> bool,
    ) -> Result<Option<Sighting>> {
        let now_s = frame.time_s;
        if seen.len() == MAX_PEOPLE && self.people.iter().all(|person| person.moved_s == now_s) {
            return Ok(None);
        }
        // Motion lingers where a person has just been.
        let with_trail = |person: &Person| {
            let [now, before] = [now_s, now_s - 0.35].map(|time_s| person.body_at(time_s));
            Area::around([now.min, now.max, before.min, before.max]).grown(0.06 * now.size().y)
        };
        let present = self.people.iter().filter(|person| now_s - person.seen_s <= STILL_LOOK_S);
        let known: Vec<Area> = present.map(with_trail).collect();
        let patches = self
            .gate
            .patches(|pixel| known.iter().any(|area| area.contains(pixel)) || is_ignored(pixel));
        let Some(mut crop) = self.search.next_crop(&patches, &known, now_s) else {
            return Ok(None);
        };

        for _ in 0..LOOKS_TO_SETTLE {
            if crop.size().x < MIN_CROP_PX {
                break;
            }
            let Some(sighting) = eye.look(frame, &crop, self.gate.scene_shift_px(), None)? else {
                break;
            };
            let hips = sighting.pose.middle(Joint::Hip);
            let is_known = |(_, other): &(u64, Sighting)| {
                other.distance_to(&sighting) < 2.0 * SAME_BODY || other.pose.silhouette.covers(hips)
            };
            if seen.iter().any(is_known) {
                break;
            }
            if sighting.framing.share_in(&crop).min(crop.share_in(&sighting.framing))
                > SETTLED_OVERLAP
            {
                let hips_in_view = Side::BOTH
                    .iter()
                    .all(|&side| sighting.pose.joint(Joint::Hip, side).visibility > 0.5);
                let is_person = sighting.presence > NEW_PRESENCE
                    && hips_in_view
                    && self.gate.is_moving_in(&sighting.body());
                return Ok(is_person.then_some(sighting));
            }
            crop = sighting.framing;
        }
        Ok(None)
    }

    /// Gives a newcomer back the id they had before they were hidden, or else a new one.
    fn admit(&mut self, sighting: &Sighting, next_id: &mut u64) -> u64 {
        let now_s = sighting.pose.time_s;
        let mut matches = self
            .people
            .iter_mut()
            .filter(|person| person.seen_s < now_s && person.mismatch(sighting) < 1.0);
        if let (Some(person), None) = (matches.next(), matches.next()) {
            person.update(sighting);
            return person.id;
        }
        if self.people.len() == MAX_PEOPLE {
            // Whoever has been hidden or still for longest makes room.
            let active_s = |person: &Person| person.seen_s.min(person.moved_s);
            self.people.sort_by(|a, b| active_s(b).total_cmp(&active_s(a)));
            self.people.pop();
        }
        *next_id += 1;
        self.people.push(Person::new(*next_id, sighting));
        *next_id
    }
}
