//! How closely one engine's poses follow another's.

use serde::Serialize;

use super::PoseOutput;
use crate::pose::{Joint, LANDMARKS};

#[derive(Default)]
pub struct Agreement {
    leg_errors_px: Vec<f32>,
    mask_overlaps: Vec<f32>,
}

#[derive(Debug, Serialize)]
pub struct AgreementSummary {
    pub crops: usize,
    /// Over hips, knees, ankles, heels and toes, hidden or not.
    pub leg_median_px: f32,
    pub leg_p90_px: f32,
    /// Intersection over union, averaged over crops.
    pub mask_overlap: f32,
}

impl Agreement {
    pub fn add(&mut self, found: &PoseOutput, reference: &PoseOutput) {
        for leg in Joint::Hip as usize..LANDMARKS {
            let (a, b) = (found.landmarks[leg], reference.landmarks[leg]);
            self.leg_errors_px.push((a.x - b.x).hypot(a.y - b.y));
        }
        let cells = |combine: fn(u128, u128) -> u128| -> u32 {
            found.mask.iter().zip(&*reference.mask).map(|(&a, &b)| combine(a, b).count_ones()).sum()
        };
        let (both, either) = (cells(|a, b| a & b), cells(|a, b| a | b));
        self.mask_overlaps.push(if either == 0 { 1.0 } else { both as f32 / either as f32 });
    }

    pub fn is_empty(&self) -> bool {
        self.mask_overlaps.is_empty()
    }

    /// # Panics
    /// If nothing was added.
    pub fn summary(mut self) -> AgreementSummary {
        let (crops, errors) = (self.mask_overlaps.len(), &mut self.leg_errors_px);
        errors.sort_by(f32::total_cmp);
        AgreementSummary {
            crops,
            leg_median_px: errors[errors.len() / 2],
            leg_p90_px: errors[errors.len() * 9 / 10],
            mask_overlap: self.mask_overlaps.iter().sum::<f32>() / crops as f32,
        }
    }
}
