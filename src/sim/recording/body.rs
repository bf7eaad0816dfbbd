//! A body with the proportions of a recorded one.

use nalgebra::center;

use super::{Posture, median};
use crate::sim::Body;

/// From between the shoulders to the middle of the head, as depth cameras find it in an adult of 1.7 m.
const RECORDED_NECK_M: f64 = 0.27;

impl Body {
    /// # Panics
    /// Without postures.
    pub fn measured(postures: &[Posture]) -> Self {
        let usual = |of: &dyn Fn(&Posture) -> f64| median(postures.iter().map(of));
        let bone = |limbs: fn(&Posture) -> [[super::Point; 3]; 2], joint: usize| {
            usual(&|it| {
                limbs(it).iter().map(|limb| (limb[joint] - limb[joint + 1]).norm() / 2.0).sum()
            })
        };
        let [thigh_m, shank_m] = [0, 1].map(|joint| bone(|it| it.legs, joint));
        let [upper_arm_m, forearm_m] = [0, 1].map(|joint| bone(|it| it.arms, joint));
        let neck = |it: &Posture| center(&it.arms[0][0], &it.arms[1][0]);
        let trunk_m = usual(&|it| (neck(it) - it.mid_hip()).norm());
        let model = Self::new(1.7, 1.0);
        let scale = (thigh_m + shank_m + trunk_m) / (model.leg_m(0.0) + model.trunk_m);
        let head_scale =
            usual(&|it| it.head.map_or(scale, |head| (head - neck(it)).norm() / RECORDED_NECK_M));
        let shoulders_m = usual(&|it| (it.arms[0][0] - it.arms[1][0]).norm());
        let girth =
            (shoulders_m / (2.0 * scale * model.shoulder(crate::pose::Side::Left).y)).powi(2);
        let height_m = scale * model.height_m;
        Self { height_m, girth, thigh_m, shank_m, trunk_m, upper_arm_m, forearm_m, head_scale }
    }
}
