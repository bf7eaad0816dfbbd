//! The one table of measures: their names, labels, units and precision.

use serde::{Serialize, Serializer};

macro_rules! measures {
    ($($code:literal $variant:ident $name:literal $label:literal $unit:literal $decimals:literal;)*) => {
        /// The numbers are stored and sent, so they never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter, strum::FromRepr)]
        #[repr(u8)]
        pub enum Measure {
            $($variant = $code,)*
        }

        impl Measure {
            /// The key in JSON and the column in CSV.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label,)* }
            }

            pub fn unit(self) -> &'static str {
                match self { $(Self::$variant => $unit,)* }
            }

            pub fn decimals(self) -> u8 {
                match self { $(Self::$variant => $decimals,)* }
            }
        }
    };
}

measures! {
    0 Speed "speed_m_s" "Speed" "m/s" 3;
    1 SpeedUncertainty "speed_uncertainty_m_s" "Speed uncertainty (90%)" "m/s" 3;
    2 SteadySpeed "steady_speed_m_s" "Steady speed" "m/s" 3;
    3 Cadence "cadence_per_min" "Cadence" "steps/min" 1;
    4 StepTime "step_time_s" "Step time" "s" 3;
    5 StrideTime "stride_time_s" "Stride time" "s" 3;
    6 StepLength "step_length_m" "Step length" "m" 3;
    7 StrideLength "stride_length_m" "Stride length" "m" 3;
    8 StepWidth "step_width_m" "Step width" "m" 3;
    9 Stance "stance_pct" "Stance" "%" 1;
    10 Swing "swing_pct" "Swing" "%" 1;
    11 DoubleSupport "double_support_pct" "Double support" "%" 1;
    12 StepTimeSymmetry "step_time_symmetry_pct" "Step time symmetry" "%" 1;
    13 StepLengthSymmetry "step_length_symmetry_pct" "Step length symmetry" "%" 1;
    14 SwingTimeSymmetry "swing_time_symmetry_pct" "Swing time symmetry" "%" 1;
    15 LeftHipFlexion "left_hip_flexion_deg" "Left hip, peak flexion" "°" 1;
    16 RightHipFlexion "right_hip_flexion_deg" "Right hip, peak flexion" "°" 1;
    17 LeftKneeFlexion "left_knee_flexion_deg" "Left knee, peak flexion" "°" 1;
    18 RightKneeFlexion "right_knee_flexion_deg" "Right knee, peak flexion" "°" 1;
    19 LeftAnkleDorsiflexion "left_ankle_dorsiflexion_deg" "Left ankle, peak dorsiflexion" "°" 1;
    20 RightAnkleDorsiflexion "right_ankle_dorsiflexion_deg" "Right ankle, peak dorsiflexion" "°" 1;
    21 LeftFootClearance "left_foot_clearance_m" "Left foot clearance" "m" 3;
    22 RightFootClearance "right_foot_clearance_m" "Right foot clearance" "m" 3;
    23 LeftArmSwing "left_arm_swing_deg" "Left arm swing" "°" 1;
    24 RightArmSwing "right_arm_swing_deg" "Right arm swing" "°" 1;
    25 TrunkLean "trunk_lean_deg" "Trunk lean" "°" 1;
    26 TrunkSway "trunk_sway_deg" "Trunk sway" "°" 1;
}

impl Serialize for Measure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
