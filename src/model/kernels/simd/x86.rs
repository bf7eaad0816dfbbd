//! AVX2 and AVX-512 VNNI.
//!
//! Floats are clamped as integers, which order the same way from zero upwards: that leaves the
//! multipliers' ports free.

use std::arch::x86_64::*;

use half::f16;

use super::{Call, Kernel, Simd};

const NEIGHBOURS: i32 = 0b10_11_00_01;
const LOW_PAIRS: i32 = 0b01_00_01_00;
const HIGH_PAIRS: i32 = 0b11_10_11_10;

/// Applied before conversion, which would turn a huge float into a negative integer.
const TOP_LEVEL: i32 = 255.0f32.to_bits() as i32;

#[inline(always)]
pub fn prefetch(line: *const i8) {
    // SAFETY: every x86-64 has SSE, and a prefetch cannot fault.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(line) }
}

pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
}

#[target_feature(enable = "avx2,fma,f16c")]
pub unsafe fn run_avx2(kernel: &impl Kernel, call: Call) {
    kernel.run::<Avx2>(call);
}

#[target_feature(enable = "avx2,fma,f16c")]
pub unsafe fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub fn has_avx512_vnni() -> bool {
    is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vnni")
}

#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
pub unsafe fn run_avx512_vnni(kernel: &impl Kernel, call: Call) {
    kernel.run::<Avx512Vnni>(call);
}

pub struct Avx2;

impl Simd for Avx2 {
    const LANES: usize = 8;
    const ROWS: usize = 4;

    type Floats = __m256;
    type Ints = __m256i;
    type Octet = [__m256i; 2];
    type Weights = [__m256i; 2];

    #[inline(always)]
    unsafe fn splat(value: f32) -> __m256 {
        _mm256_set1_ps(value)
    }

    #[inline(always)]
    unsafe fn load(from: *const f32) -> __m256 {
        _mm256_loadu_ps(from)
    }

    #[inline(always)]
    unsafe fn load_halves(from: *const f16) -> __m256 {
        _mm256_cvtph_ps(_mm_loadu_si128(from.cast()))
    }

    #[inline(always)]
    unsafe fn store_halves(to: *mut f16, value: __m256) {
        _mm_storeu_si128(to.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value));
    }

    #[inline(always)]
    unsafe fn store(to: *mut f32, value: __m256) {
        _mm256_storeu_ps(to, value);
    }

    #[inline(always)]
    unsafe fn add(a: __m256, b: __m256) -> __m256 {
        _mm256_add_ps(a, b)
    }

    #[inline(always)]
    unsafe fn mul(a: __m256, b: __m256) -> __m256 {
        _mm256_mul_ps(a, b)
    }

    #[inline(always)]
    unsafe fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 {
        _mm256_fmadd_ps(a, b, c)
    }

    #[inline(always)]
    unsafe fn max(a: __m256, b: __m256) -> __m256 {
        _mm256_max_ps(a, b)
    }

    #[inline(always)]
    unsafe fn relu(value: __m256, cap: __m256) -> __m256 {
        let positive = _mm256_max_epi32(_mm256_castps_si256(value), _mm256_setzero_si256());
        _mm256_castsi256_ps(_mm256_min_epi32(positive, _mm256_castps_si256(cap)))
    }

    #[inline(always)]
    unsafe fn exchange<const BIT: usize>(a: __m256, b: __m256) -> [__m256; 2] {
        match BIT {
            1 => [
                _mm256_blend_ps::<0xaa>(a, _mm256_moveldup_ps(b)),
                _mm256_blend_ps::<0x55>(b, _mm256_movehdup_ps(a)),
            ],
            2 => [_mm256_shuffle_ps::<LOW_PAIRS>(a, b), _mm256_shuffle_ps::<HIGH_PAIRS>(a, b)],
            _ => [_mm256_permute2f128_ps::<0x20>(a, b), _mm256_permute2f128_ps::<0x31>(a, b)],
        }
    }

    #[inline(always)]
    unsafe fn slide<const UP: bool>(value: __m256, new: f32) -> __m256 {
        let new = _mm256_set1_ps(new);
        if UP {
            let order = _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6);
            _mm256_blend_ps::<0x01>(_mm256_permutevar8x32_ps(value, order), new)
        } else {
            let order = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 7);
            _mm256_blend_ps::<0x80>(_mm256_permutevar8x32_ps(value, order), new)
        }
    }

    #[inline(always)]
    unsafe fn store_levels(to: *mut u8, values: [__m256; 4]) {
        let mut ints = [_mm256_setzero_si256(); 4];
        for at in 0..4 {
            let capped =
                _mm256_min_epi32(_mm256_castps_si256(values[at]), _mm256_set1_epi32(TOP_LEVEL));
            ints[at] = _mm256_cvtps_epi32(_mm256_castsi256_ps(capped));
        }
        let bytes = _mm256_packus_epi16(
            _mm256_packs_epi32(ints[0], ints[1]),
            _mm256_packs_epi32(ints[2], ints[3]),
        );
        // Packing works within 128 bits, so it leaves the vectors interleaved.
        let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
        _mm256_storeu_si256(to.cast(), _mm256_permutevar8x32_epi32(bytes, order));
    }

    #[inline(always)]
    unsafe fn load_ints(from: *const i32) -> __m256i {
        _mm256_loadu_si256(from.cast())
    }

    #[inline(always)]
    unsafe fn load_levels(from: *const u8) -> [__m256i; 2] {
        let from = from.cast::<i32>();
        [_mm256_set1_epi32(from.read_unaligned()), _mm256_set1_epi32(from.add(1).read_unaligned())]
    }

    #[inline(always)]
    unsafe fn load_weights(from: *const i8) -> [__m256i; 2] {
        from.cast::<[__m256i; 2]>().read_unaligned()
    }

    #[inline(always)]
    unsafe fn dot(sums: __m256i, levels: [__m256i; 2], weights: [__m256i; 2]) -> __m256i {
        // Each 16-bit sum holds one group of four products.
        let groups = _mm256_add_epi16(
            _mm256_maddubs_epi16(levels[0], weights[0]),
            _mm256_maddubs_epi16(levels[1], weights[1]),
        );
        _mm256_add_epi32(sums, _mm256_madd_epi16(groups, _mm256_set1_epi16(1)))
    }

    #[inline(always)]
    unsafe fn to_floats(sums: __m256i) -> __m256 {
        _mm256_cvtepi32_ps(sums)
    }
}

pub struct Avx512Vnni;

impl Simd for Avx512Vnni {
    const LANES: usize = 16;
    const ROWS: usize = 8;

    type Floats = __m512;
    type Ints = __m512i;
    type Octet = [__m512i; 2];
    type Weights = [__m512i; 2];

    #[inline(always)]
    unsafe fn splat(value: f32) -> __m512 {
        _mm512_set1_ps(value)
    }

    #[inline(always)]
    unsafe fn load(from: *const f32) -> __m512 {
        _mm512_loadu_ps(from)
    }

    #[inline(always)]
    unsafe fn load_octets(from: *const f16, step: usize) -> __m512 {
        _mm512_cvtph_ps(_mm256_loadu2_m128i(from.add(step).cast(), from.cast()))
    }

    #[inline(always)]
    unsafe fn load_halves(from: *const f16) -> __m512 {
        _mm512_cvtph_ps(_mm256_loadu_si256(from.cast()))
    }

    #[inline(always)]
    unsafe fn store_halves(to: *mut f16, value: __m512) {
        _mm256_storeu_si256(to.cast(), _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value));
    }

    #[inline(always)]
    unsafe fn store_octets(to: *mut f32, step: usize, value: __m512) {
        _mm256_storeu_ps(to, _mm512_castps512_ps256(value));
        _mm256_storeu_ps(to.add(step), _mm512_extractf32x8_ps::<1>(value));
    }

    #[inline(always)]
    unsafe fn store(to: *mut f32, value: __m512) {
        _mm512_storeu_ps(to, value);
    }

    #[inline(always)]
    unsafe fn add(a: __m512, b: __m512) -> __m512 {
        _mm512_add_ps(a, b)
    }

    #[inline(always)]
    unsafe fn mul(a: __m512, b: __m512) -> __m512 {
        _mm512_mul_ps(a, b)
    }

    #[inline(always)]
    unsafe fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 {
        _mm512_fmadd_ps(a, b, c)
    }

    #[inline(always)]
    unsafe fn max(a: __m512, b: __m512) -> __m512 {
        _mm512_max_ps(a, b)
    }

    #[inline(always)]
    unsafe fn relu(value: __m512, cap: __m512) -> __m512 {
        let positive = _mm512_max_epi32(_mm512_castps_si512(value), _mm512_setzero_si512());
        _mm512_castsi512_ps(_mm512_min_epi32(positive, _mm512_castps_si512(cap)))
    }

    #[inline(always)]
    unsafe fn exchange<const BIT: usize>(a: __m512, b: __m512) -> [__m512; 2] {
        match BIT {
            1 => [_mm512_mask_moveldup_ps(a, 0xaaaa, b), _mm512_mask_movehdup_ps(b, 0x5555, a)],
            2 => [_mm512_shuffle_ps::<LOW_PAIRS>(a, b), _mm512_shuffle_ps::<HIGH_PAIRS>(a, b)],
            _ => [
                _mm512_mask_shuffle_f32x4::<NEIGHBOURS>(a, 0xf0f0, b, b),
                _mm512_mask_shuffle_f32x4::<NEIGHBOURS>(b, 0x0f0f, a, a),
            ],
        }
    }

    #[inline(always)]
    unsafe fn slide<const UP: bool>(value: __m512, new: f32) -> __m512 {
        let (value, new) = (_mm512_castps_si512(value), _mm512_castps_si512(_mm512_set1_ps(new)));
        _mm512_castsi512_ps(if UP {
            _mm512_alignr_epi32::<15>(value, new)
        } else {
            _mm512_alignr_epi32::<1>(new, value)
        })
    }

    #[inline(always)]
    unsafe fn store_levels(to: *mut u8, values: [__m512; 4]) {
        let mut ints = [_mm512_setzero_si512(); 4];
        for at in 0..4 {
            let capped =
                _mm512_min_epi32(_mm512_castps_si512(values[at]), _mm512_set1_epi32(TOP_LEVEL));
            ints[at] = _mm512_cvtps_epi32(_mm512_castsi512_ps(capped));
        }
        let bytes = _mm512_packus_epi16(
            _mm512_packs_epi32(ints[0], ints[1]),
            _mm512_packs_epi32(ints[2], ints[3]),
        );
        // Packing works within 128 bits, so it leaves the vectors interleaved.
        let order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
        _mm512_storeu_si512(to.cast(), _mm512_permutexvar_epi32(order, bytes));
    }

    #[inline(always)]
    unsafe fn load_ints(from: *const i32) -> __m512i {
        _mm512_loadu_si512(from.cast())
    }

    #[inline(always)]
    unsafe fn load_levels(from: *const u8) -> [__m512i; 2] {
        let from = from.cast::<i32>();
        [_mm512_set1_epi32(from.read_unaligned()), _mm512_set1_epi32(from.add(1).read_unaligned())]
    }

    #[inline(always)]
    unsafe fn load_weights(from: *const i8) -> [__m512i; 2] {
        from.cast::<[__m512i; 2]>().read_unaligned()
    }

    #[inline(always)]
    unsafe fn dot(sums: __m512i, levels: [__m512i; 2], weights: [__m512i; 2]) -> __m512i {
        _mm512_dpbusd_epi32(_mm512_dpbusd_epi32(sums, levels[0], weights[0]), levels[1], weights[1])
    }

    #[inline(always)]
    unsafe fn to_floats(sums: __m512i) -> __m512 {
        _mm512_cvtepi32_ps(sums)
    }
}
