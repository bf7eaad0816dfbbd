//! Turns the network's raw tensors into landmarks and a mask.

use std::array::from_fn;

use nalgebra::Vector2;

use super::pairs::{WarmCell, place_pair};
use super::{CROP_LANDMARKS, CROP_PX, CropLandmark, MASK_SIDE};
use crate::pose::{Joint, LANDMARKS, Side};

const HEATMAP_SIDE: usize = 64;
const CELL_PX: f32 = (CROP_PX / HEATMAP_SIDE) as f32;
/// A heat of 0.02: anything fainter is background.
const FAINTEST_LOGIT: f32 = -3.9;

/// MediaPipe's settings: a window of 7 x 7 cells, used if its best cell is likelier than not.
const REFINE_REACH: usize = 3;
const REFINE_CONFIDENCE: f32 = 0.5;

pub fn landmarks(regressed: &[f32], heatmap: &[f32]) -> [CropLandmark; CROP_LANDMARKS] {
    let regressed: &[[f32; 5]] = regressed.as_chunks().0;
    let mut landmarks = from_fn(|index| {
        let [x, y, z, visibility, presence] = regressed[index];
        let [x, y] = refine([x, y], &heatmap[index..]).unwrap_or([x, y]);
        CropLandmark { x, y, z, visibility: sigmoid(visibility), presence: sigmoid(presence) }
    });
    let warm = warm_legs(heatmap);
    for joint in [Joint::Knee, Joint::Ankle, Joint::Heel, Joint::Toe] {
        let pair = Side::BOTH.map(|side| joint.index(side));
        let starts = pair.map(|index| Vector2::new(regressed[index][0], regressed[index][1]));
        for (index, place) in pair.into_iter().zip(place_pair(starts, &warm_cells(&warm, pair))) {
            (landmarks[index].x, landmarks[index].y) = (place.x, place.y);
        }
    }
    landmarks
}

pub fn mask(logits: &[f32]) -> Box<[u128; MASK_SIDE]> {
    Box::new(from_fn(|row| mask_row(&logits[2 * row * CROP_PX..][..2 * CROP_PX])))
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The cells that are warm for any part of a leg. One pass, since the heatmap outgrows the caches.
fn warm_legs(heatmap: &[f32]) -> Vec<(usize, &[f32; CROP_LANDMARKS])> {
    let cells = heatmap.as_chunks::<CROP_LANDMARKS>().0.iter().enumerate();
    let is_warm =
        |logits: &[f32]| logits.iter().fold(false, |any, &it| any | (it > FAINTEST_LOGIT));
    cells.filter(|(_, logits)| is_warm(&logits[Joint::Knee as usize..LANDMARKS])).collect()
}

fn warm_cells(cells: &[(usize, &[f32; CROP_LANDMARKS])], pair: [usize; 2]) -> Vec<WarmCell> {
    let heat = |logit: f32| sigmoid(logit.max(FAINTEST_LOGIT)) - sigmoid(FAINTEST_LOGIT);
    cells
        .iter()
        .copied()
        .filter(|(_, logits)| logits[pair[0]].max(logits[pair[1]]) > FAINTEST_LOGIT)
        .map(|(cell, logits)| WarmCell {
            place_px: CELL_PX * Vector2::new(cell % HEATMAP_SIDE, cell / HEATMAP_SIDE).cast(),
            heat: heat(logits[pair[0]]) + heat(logits[pair[1]]),
        })
        .collect()
}

/// The centre of the heat around `point`. `heatmap` starts at the landmark's own channel.
fn refine(point: [f32; 2], heatmap: &[f32]) -> Option<[f32; 2]> {
    let [columns, rows] = point.map(|px| {
        let cell = (px / CELL_PX) as usize;
        (0.0..CROP_PX as f32)
            .contains(&px)
            .then(|| cell.saturating_sub(REFINE_REACH)..(cell + REFINE_REACH + 1).min(HEATMAP_SIDE))
    });
    let (columns, rows) = (columns?, rows?);
    let (mut best, mut total, mut moment) = (0.0f32, 0.0, [0.0; 2]);
    for row in rows {
        for column in columns.clone() {
            let heat = sigmoid(heatmap[(row * HEATMAP_SIDE + column) * CROP_LANDMARKS]);
            best = best.max(heat);
            total += heat;
            moment = [moment[0] + heat * column as f32, moment[1] + heat * row as f32];
        }
    }
    (best >= REFINE_CONFIDENCE).then(|| moment.map(|moment| moment / total * CELL_PX))
}

/// A cell is set if the mean logit of its 2 x 2 pixels is positive.
fn mask_row(two_rows: &[f32]) -> u128 {
    let (upper, lower) = two_rows.split_at(CROP_PX);
    let cells: [bool; MASK_SIDE] =
        from_fn(|x| (upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1]) > 0.0);
    let bytes = from_fn(|byte| (0..8).map(|bit| u8::from(cells[8 * byte + bit]) << bit).sum());
    u128::from_le_bytes(bytes)
}
