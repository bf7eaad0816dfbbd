//! The shape of a foot's path from one footprint to the next, which swings are matched against.
//!
//! The tables are the means of 17 healthy swings between force-plate events, in motion capture
//! published by Florent Moissenet (GaitEventsAlgorithms). They give only the shape: each swing has
//! its own start, end, length and height.

/// Phase is 0 at toe-off and 1 at initial contact. The heel rises before, and the foot settles after.
pub const FIRST_PHASE: f64 = -1.0;
const PHASE_STEP: f64 = 0.1;
const KNOTS: usize = 25;

/// Of the ankle, heel and toe, in thousandths of the stride.
const ADVANCE: [[i16; KNOTS]; 3] = [
    [
        0, 0, 2, 3, 5, 7, 10, 15, 27, 52, 101, 166, 249, 341, 441, 551, 670, 790, 892, 956, 982,
        994, 996, 998, 1000,
    ],
    [
        0, 0, 0, 1, 2, 3, 5, 10, 22, 51, 106, 178, 257, 344, 440, 548, 669, 793, 899, 966, 988,
        997, 1000, 1000, 1000,
    ],
    [
        0, 0, 0, 1, 1, 2, 3, 4, 7, 12, 27, 78, 167, 276, 397, 526, 660, 787, 890, 954, 980, 994,
        999, 1000, 1000,
    ],
];
/// Of the ankle, heel and toe, in thousandths of the walker's height.
const LIFT: [[i16; KNOTS]; 3] = [
    [0, 0, 1, 2, 3, 5, 9, 17, 28, 45, 64, 88, 98, 93, 75, 50, 25, 11, 12, 12, 2, 0, 0, 0, 0],
    [0, 1, 2, 3, 6, 10, 16, 28, 46, 72, 102, 127, 136, 126, 100, 65, 30, 7, 1, 0, -7, -3, -1, 0, 0],
    [0, 0, 0, 0, -1, -1, -1, -1, 0, 0, 7, 27, 38, 36, 27, 17, 12, 20, 37, 43, 25, 7, 1, 0, 0],
];

/// The share of the stride covered, and the lift in heights, for a point of [`super::moment::FOOT`].
pub fn at(point: usize, phase: f64) -> (f64, f64) {
    let place = ((phase - FIRST_PHASE) / PHASE_STEP).clamp(0.0, (KNOTS - 1) as f64);
    let (knot, t) = (place as usize, place.fract());
    // A Catmull-Rom spline, so that the fit sees no corners.
    let read = |table: &[i16; KNOTS]| {
        let [a, b, c, d] = [knot.saturating_sub(1), knot, knot + 1, knot + 2]
            .map(|knot| f64::from(table[knot.min(KNOTS - 1)]));
        (b + 0.5
            * t
            * (c - a + t * (2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a))))
            / 1000.0
    };
    (read(&ADVANCE[point]), read(&LIFT[point]))
}
