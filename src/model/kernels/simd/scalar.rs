//! The reference: what each operation means, in plain arithmetic that cannot saturate.

use std::array::from_fn;

use half::f16;

use super::Simd;

pub struct Scalar;

impl Simd for Scalar {
    const LANES: usize = 8;
    const ROWS: usize = 1;

    type Floats = [f32; 8];
    type Ints = [i32; 8];
    type Octet = [u8; 8];
    type Weights = [[i8; 8]; 8];

    fn weight_position(lane: usize, input: usize) -> usize {
        lane * 8 + input
    }

    unsafe fn splat(value: f32) -> [f32; 8] {
        [value; 8]
    }

    unsafe fn load(from: *const f32) -> [f32; 8] {
        *from.cast()
    }

    unsafe fn load_halves(from: *const f16) -> [f32; 8] {
        from_fn(|lane| (*from.add(lane)).to_f32_const())
    }

    unsafe fn store_halves(to: *mut f16, value: [f32; 8]) {
        *to.cast() = value.map(f16::from_f32_const);
    }

    unsafe fn store(to: *mut f32, value: [f32; 8]) {
        *to.cast() = value;
    }

    unsafe fn add(a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
        from_fn(|lane| a[lane] + b[lane])
    }

    unsafe fn mul(a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
        from_fn(|lane| a[lane] * b[lane])
    }

    unsafe fn mul_add(a: [f32; 8], b: [f32; 8], c: [f32; 8]) -> [f32; 8] {
        from_fn(|lane| a[lane].mul_add(b[lane], c[lane]))
    }

    unsafe fn max(a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
        from_fn(|lane| a[lane].max(b[lane]))
    }

    unsafe fn relu(value: [f32; 8], cap: [f32; 8]) -> [f32; 8] {
        from_fn(|lane| if value[lane] > 0.0 { value[lane].min(cap[lane]) } else { 0.0 })
    }

    unsafe fn exchange<const BIT: usize>(mut a: [f32; 8], mut b: [f32; 8]) -> [[f32; 8]; 2] {
        for lane in (0..8).filter(|lane| lane & BIT == 0) {
            std::mem::swap(&mut a[lane + BIT], &mut b[lane]);
        }
        [a, b]
    }

    unsafe fn slide<const UP: bool>(value: [f32; 8], new: f32) -> [f32; 8] {
        from_fn(|lane| *value.get(if UP { lane.wrapping_sub(1) } else { lane + 1 }).unwrap_or(&new))
    }

    unsafe fn store_levels(to: *mut u8, values: [[f32; 8]; 4]) {
        *to.cast() = values.map(|vector| vector.map(|value| value.round_ties_even() as u8));
    }

    unsafe fn load_ints(from: *const i32) -> [i32; 8] {
        *from.cast()
    }

    unsafe fn load_levels(from: *const u8) -> [u8; 8] {
        *from.cast()
    }

    unsafe fn load_weights(from: *const i8) -> [[i8; 8]; 8] {
        *from.cast()
    }

    unsafe fn dot(sums: [i32; 8], levels: [u8; 8], weights: [[i8; 8]; 8]) -> [i32; 8] {
        let product = |lane: usize, at: usize| i32::from(levels[at]) * i32::from(weights[lane][at]);
        from_fn(|lane| sums[lane] + (0..8).map(|at| product(lane, at)).sum::<i32>())
    }

    unsafe fn to_floats(sums: [i32; 8]) -> [f32; 8] {
        sums.map(|sum| sum as f32)
    }
}
