//! Holds each person's poses until their walks are over, and never more than a minute of them.

use std::collections::BTreeMap;

use super::reader::Readers;
use crate::assessment::Finding;
use crate::gait::{self, Setting};
use crate::pose::Pose;

const REVIEW_EVERY_S: f64 = 2.0;
/// A walk with no event for this long has ended: the next step would have shown by now.
const ENDED_AFTER_S: f64 = 4.0;
/// Poses older than this that belong to no walk never will.
const IDLE_KEPT_S: f64 = 20.0;
/// A walk that goes on for this long is reported as far as it has come.
const LONGEST_KEPT_S: f64 = 60.0;

#[derive(Default)]
pub struct Backlog(BTreeMap<u64, Pending>);

struct Pending {
    poses: Vec<Pose>,
    review_due_s: f64,
}

impl Backlog {
    pub fn add(&mut self, id: u64, pose: Pose) {
        self.0
            .entry(id)
            .or_insert(Pending { poses: Vec::new(), review_due_s: pose.time_s + ENDED_AFTER_S })
            .poses
            .push(pose);
    }

    /// All the findings of people who have gone, and the ended ones of people who are still there.
    pub fn take_findings(
        &mut self,
        is_followed: impl Fn(u64) -> bool,
        setting: &Setting,
        readers: &mut Readers,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        self.0.retain(|&id, pending| {
            let stays = is_followed(id);
            findings.extend(if stays {
                pending.review(setting, readers)
            } else {
                readers.read(gait::findings(&pending.poses, setting), &pending.poses)
            });
            stays
        });
        findings.sort_by(|a, b| a.start_s().total_cmp(&b.start_s()));
        findings
    }
}

impl Pending {
    fn review(&mut self, setting: &Setting, readers: &mut Readers) -> Vec<Finding> {
        let [first, .., last] = &self.poses[..] else { return Vec::new() };
        let (now_s, kept_s) = (last.time_s, last.time_s - first.time_s);
        if now_s < self.review_due_s {
            return Vec::new();
        }
        let has_ended = |finding: &Finding| {
            now_s - finding.end_s() >= ENDED_AFTER_S || kept_s >= LONGEST_KEPT_S
        };
        let (ended, under_way): (Vec<_>, Vec<_>) =
            gait::findings(&self.poses, setting).into_iter().partition(has_ended);

        // Nothing can have ended sooner, and each review fits every swing again.
        let first_end_s = under_way.iter().map(Finding::end_s).fold(now_s, f64::min);
        self.review_due_s = (first_end_s + ENDED_AFTER_S).max(now_s + REVIEW_EVERY_S);

        let idle_until_s = under_way
            .iter()
            .map(|finding| finding.start_s() - ENDED_AFTER_S)
            .fold(now_s - IDLE_KEPT_S, f64::min);
        let done_until_s = ended.iter().map(Finding::end_s).fold(idle_until_s, f64::max);
        let ended = readers.read(ended, &self.poses);
        self.poses.retain(|pose| pose.time_s > done_until_s);
        ended
    }
}
