//! The gait cycles of a walk, which the pattern and signature networks read one at a time.

use crate::assessment::{Event, EventKind};
use crate::pose::{Pose, Side};

/// A longer gap between poses, as a share of the stride, could hide a swing.
const LONGEST_GAP: f64 = 0.25;
/// The share of a stride's poses that must have head and feet inside the picture.
const LEAST_WHOLE: f64 = 0.7;

/// From a foot's initial contact to its next.
#[derive(Clone, Copy, Debug)]
pub struct Stride {
    pub side: Side,
    pub start_s: f64,
    pub end_s: f64,
}

impl Stride {
    /// They overlap: one begins at each contact.
    pub fn all_in(events: &[Event]) -> Vec<Self> {
        let contacts: Vec<_> =
            events.iter().filter(|it| it.kind == EventKind::InitialContact).collect();
        let alternating =
            contacts.array_windows().filter(|[a, b, c]| a.side != b.side && a.side == c.side);
        alternating
            .map(|[a, _, c]| Self { side: a.side, start_s: a.time_s, end_s: c.time_s })
            .collect()
    }

    /// Its poses and one more at each end, if the walker was seen well enough throughout.
    pub fn poses_in<'a>(&self, poses: &'a [Pose]) -> Option<&'a [Pose]> {
        let first = poses.partition_point(|pose| pose.time_s <= self.start_s).saturating_sub(1);
        let last = poses.partition_point(|pose| pose.time_s < self.end_s);
        let poses = poses.get(first..poses.len().min(last + 1))?;
        let times: Vec<f64> =
            poses.iter().map(|pose| pose.time_s.clamp(self.start_s, self.end_s)).collect();
        let times = [&[self.start_s], &times[..], &[self.end_s]].concat();
        let longest_s = LONGEST_GAP * (self.end_s - self.start_s);
        let whole = poses.iter().filter(|pose| pose.is_whole()).count();
        let is_clear = poses.len() > 1
            && times.array_windows().all(|[a, b]| b - a <= longest_s)
            && whole as f64 >= LEAST_WHOLE * poses.len() as f64;
        is_clear.then_some(poses)
    }
}
