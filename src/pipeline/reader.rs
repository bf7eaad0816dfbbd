//! Where the networks get to see a finished walk.

use crate::assessment::{Assessment, Finding};
use crate::pose::Pose;

/// Adds to a walk, once, just before it is reported. The poses are the walker's, as the pose
/// network gave them, and may go on before and after the walk.
pub type Reader = Box<dyn FnMut(&mut Assessment, &[Pose]) + Send>;

#[derive(Default)]
pub struct Readers(pub Vec<Reader>);

impl Readers {
    pub fn read(&mut self, mut findings: Vec<Finding>, poses: &[Pose]) -> Vec<Finding> {
        for finding in &mut findings {
            if let Finding::Walk(walk) = finding {
                self.0.iter_mut().for_each(|reader| reader(walk, poses));
            }
        }
        findings
    }
}
