//! NEON, with and without the dot-product extension. A vector is two registers.

use std::arch::aarch64::*;
use std::arch::asm;

use half::f16;

use super::{Call, Kernel, Simd};

/// Out of line, so that `cross/estimate_speed.py` finds the kernels by this name.
#[inline(never)]
pub unsafe fn run_neon(kernel: &impl Kernel, call: Call) {
    kernel.run::<Neon<false>>(call);
}

#[target_feature(enable = "dotprod")]
pub unsafe fn run_neon_dot(kernel: &impl Kernel, call: Call) {
    kernel.run::<Neon<true>>(call);
}

#[inline(always)]
pub fn prefetch(line: *const i8) {
    // SAFETY: a prefetch cannot fault, and changes nothing that a program can see.
    unsafe {
        asm!("prfm pldl1keep, [{0}]", in(reg) line.addr(), options(nomem, nostack, preserves_flags))
    }
}

/// Adds the products of four weights with levels `4 * QUAD..` to each lane. The intrinsic for
/// this is not stable yet.
#[inline]
#[target_feature(enable = "dotprod")]
unsafe fn sdot<const QUAD: usize>(
    mut sums: int32x4_t,
    weights: int8x16_t,
    levels: int8x16_t,
) -> int32x4_t {
    asm!(
        "sdot {0:v}.4s, {1:v}.16b, {2:v}.4b[{3}]",
        inout(vreg) sums, in(vreg) weights, in(vreg) levels, const QUAD,
        options(pure, nomem, nostack, preserves_flags),
    );
    sums
}

/// Without `sdot`: the even inputs of a quad for four lanes, then the odd ones. Products that
/// lie 64 bits apart are then in one group.
const EVEN_THEN_ODD: [u8; 16] = [0, 2, 0, 2, 0, 2, 0, 2, 1, 3, 1, 3, 1, 3, 1, 3];

pub struct Neon<const DOT: bool>;

impl<const DOT: bool> Simd for Neon<DOT> {
    const LANES: usize = 8;
    // Without `sdot`, products wait in registers on their way into the sums.
    const ROWS: usize = if DOT { 4 } else { 2 };
    const LEVEL_SHIFT: u8 = 128;

    type Floats = [float32x4_t; 2];
    type Ints = [int32x4_t; 2];
    type Octet = [int8x16_t; 2];
    type Weights = [[int8x16_t; 2]; 2];

    fn weight_position(lane: usize, input: usize) -> usize {
        let register = input / 4 * 2 + lane / 4;
        let (lane, input) = (lane % 4, input % 4);
        16 * register + if DOT { 4 * lane + input } else { 8 * (input % 2) + 2 * lane + input / 2 }
    }

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self::Floats {
        [vdupq_n_f32(value); 2]
    }

    #[inline(always)]
    unsafe fn load(from: *const f32) -> Self::Floats {
        [vld1q_f32(from), vld1q_f32(from.add(4))]
    }

    #[inline(always)]
    unsafe fn load_halves(from: *const f16) -> Self::Floats {
        let halves = vreinterpretq_f16_u16(vld1q_u16(from.cast()));
        [vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)]
    }

    #[inline(always)]
    unsafe fn store_halves(to: *mut f16, [low, high]: Self::Floats) {
        vst1q_u16(to.cast(), vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(low), high)));
    }

    #[inline(always)]
    unsafe fn store(to: *mut f32, value: Self::Floats) {
        vst1q_f32(to, value[0]);
        vst1q_f32(to.add(4), value[1]);
    }

    #[inline(always)]
    unsafe fn add(a: Self::Floats, b: Self::Floats) -> Self::Floats {
        [vaddq_f32(a[0], b[0]), vaddq_f32(a[1], b[1])]
    }

    #[inline(always)]
    unsafe fn mul(a: Self::Floats, b: Self::Floats) -> Self::Floats {
        [vmulq_f32(a[0], b[0]), vmulq_f32(a[1], b[1])]
    }

    #[inline(always)]
    unsafe fn mul_add(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        [vfmaq_f32(c[0], a[0], b[0]), vfmaq_f32(c[1], a[1], b[1])]
    }

    #[inline(always)]
    unsafe fn max(a: Self::Floats, b: Self::Floats) -> Self::Floats {
        [vmaxq_f32(a[0], b[0]), vmaxq_f32(a[1], b[1])]
    }

    #[inline(always)]
    unsafe fn relu(value: Self::Floats, cap: Self::Floats) -> Self::Floats {
        let positive = Self::max(value, Self::splat(0.0));
        [vminq_f32(positive[0], cap[0]), vminq_f32(positive[1], cap[1])]
    }

    #[inline(always)]
    unsafe fn exchange<const BIT: usize>(a: Self::Floats, b: Self::Floats) -> [Self::Floats; 2] {
        let mut result = [[a[0], b[0]], [a[1], b[1]]];
        for half in 0..2 {
            let (a, b) = (a[half], b[half]);
            [result[0][half], result[1][half]] = match BIT {
                1 => [vtrn1q_f32(a, b), vtrn2q_f32(a, b)],
                2 => [
                    vcombine_f32(vget_low_f32(a), vget_low_f32(b)),
                    vcombine_f32(vget_high_f32(a), vget_high_f32(b)),
                ],
                _ => break,
            };
        }
        result
    }

    #[inline(always)]
    unsafe fn slide<const UP: bool>([low, high]: Self::Floats, new: f32) -> Self::Floats {
        let new = vdupq_n_f32(new);
        if UP {
            [vextq_f32::<3>(new, low), vextq_f32::<3>(low, high)]
        } else {
            [vextq_f32::<1>(low, high), vextq_f32::<1>(high, new)]
        }
    }

    #[inline(always)]
    unsafe fn store_levels(to: *mut u8, values: [Self::Floats; 4]) {
        let mut words = [vdupq_n_s16(0); 4];
        for at in 0..4 {
            let [low, high] = values[at];
            words[at] = vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(low)), vcvtnq_s32_f32(high));
        }
        for at in [0, 2] {
            let levels = vqmovun_high_s16(vqmovun_s16(words[at]), words[at + 1]);
            vst1q_u8(to.add(8 * at), vsubq_u8(levels, vdupq_n_u8(Self::LEVEL_SHIFT)));
        }
    }

    #[inline(always)]
    unsafe fn load_ints(from: *const i32) -> Self::Ints {
        [vld1q_s32(from), vld1q_s32(from.add(4))]
    }

    #[inline(always)]
    unsafe fn load_levels(from: *const u8) -> Self::Octet {
        let levels = vcombine_s8(vld1_s8(from.cast()), vdup_n_s8(0));
        if DOT {
            return [levels; 2];
        }
        let order = vld1q_u8(EVEN_THEN_ODD.as_ptr());
        [vqtbl1q_s8(levels, order), vqtbl1q_s8(levels, vaddq_u8(order, vdupq_n_u8(4)))]
    }

    #[inline(always)]
    unsafe fn load_weights(from: *const i8) -> Self::Weights {
        [[vld1q_s8(from), vld1q_s8(from.add(16))], [vld1q_s8(from.add(32)), vld1q_s8(from.add(48))]]
    }

    #[inline(always)]
    unsafe fn dot(mut sums: Self::Ints, levels: Self::Octet, weights: Self::Weights) -> Self::Ints {
        for half in 0..2 {
            let (first, second) = (weights[0][half], weights[1][half]);
            sums[half] = if DOT {
                sdot::<1>(sdot::<0>(sums[half], first, levels[0]), second, levels[1])
            } else {
                let mut groups = vmull_s8(vget_low_s8(first), vget_low_s8(levels[0]));
                groups = vmlal_high_s8(groups, first, levels[0]);
                groups = vmlal_s8(groups, vget_low_s8(second), vget_low_s8(levels[1]));
                vpadalq_s16(sums[half], vmlal_high_s8(groups, second, levels[1]))
            };
        }
        sums
    }

    #[inline(always)]
    unsafe fn to_floats(sums: Self::Ints) -> Self::Floats {
        [vcvtq_f32_s32(sums[0]), vcvtq_f32_s32(sums[1])]
    }
}
