//! Places a left and a right landmark together, from the heat of both.
//!
//! Unsure which leg is which, the network spreads each leg's heat over both, and regresses a point
//! between them. The summed heat still peaks at each leg, so two bells are fitted to the sum.

use nalgebra::Vector2;

/// The deviation of the network's bells.
const BELL_PX: f32 = 4.0;
/// The bells start wide, so that they reach a leg that the regressed points missed.
const WIDENINGS: [f32; 8] = [2.5, 1.6, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];
/// Heat that neither bell reaches with this share of its peak is somebody else's.
const STRAY_SHARE: f32 = 1e-3;
/// Further out a bell is under a hundredth of that share, and not worth computing.
const FAINTEST_EXPONENT: f32 = -12.0;
/// The regressed point counts as this much heat, so it stands where the heatmap is blank.
const REGRESSED_HEAT: f32 = 0.3;

pub struct WarmCell {
    pub place_px: Vector2<f32>,
    pub heat: f32,
}

/// By expectation-maximisation, starting from the regressed points.
pub fn place_pair(regressed_px: [Vector2<f32>; 2], cells: &[WarmCell]) -> [Vector2<f32>; 2] {
    WIDENINGS.iter().fold(regressed_px, |centres_px, widening| {
        let falloff = -0.5 / (widening * BELL_PX).powi(2);
        let mut moments = regressed_px.map(|place_px| REGRESSED_HEAT * place_px.push(1.0));
        for cell in cells {
            let [left, right] =
                centres_px.map(|centre| falloff * (cell.place_px - centre).norm_squared());
            if left.max(right) < FAINTEST_EXPONENT {
                continue;
            }
            let bells = [left, right].map(|exponent| exponent.max(2.0 * FAINTEST_EXPONENT).exp());
            let share = cell.heat / (bells[0] + bells[1] + STRAY_SHARE);
            for (moment, bell) in moments.iter_mut().zip(bells) {
                *moment += share * bell * cell.place_px.push(1.0);
            }
        }
        moments.map(|moment| moment.xy() / moment.z)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heat_of(legs: &[[f32; 2]]) -> Vec<WarmCell> {
        let cell = |index: usize| {
            let place_px = 4.0 * Vector2::new(index % 64, index / 64).cast::<f32>();
            let bell = |leg: &[f32; 2]| {
                (-0.5 * (place_px - Vector2::from(*leg)).norm_squared() / BELL_PX.powi(2)).exp()
            };
            WarmCell { place_px, heat: legs.iter().map(bell).sum() }
        };
        (0..64 * 64).map(cell).collect()
    }

    fn assert_near(found: [Vector2<f32>; 2], expected: [[f32; 2]; 2]) {
        for (found, expected) in found.into_iter().zip(expected) {
            assert!((found - Vector2::from(expected)).norm() < 0.7, "{found} for {expected:?}");
        }
    }

    #[test]
    fn legs_regressed_to_the_middle_are_pulled_apart() {
        let legs = [[110.0, 200.0], [135.0, 197.0]];
        let regressed = [[119.0, 199.0].into(), [126.0, 198.0].into()];
        assert_near(place_pair(regressed, &heat_of(&legs)), legs);
    }

    #[test]
    fn a_bystanders_leg_does_not_pull() {
        let legs = [[110.0, 200.0], [122.0, 197.0]];
        let heat = heat_of(&[legs[0], legs[1], [175.0, 200.0]]);
        assert_near(place_pair(legs.map(Into::into), &heat), legs);
    }

    #[test]
    fn without_heat_the_regressed_points_stand() {
        let regressed = [[10.0, 300.0], [50.0, 280.0]];
        assert_near(place_pair(regressed.map(Into::into), &[]), regressed);
    }
}
