//! The few vector operations that kernels are written in, and the choice of an instruction set.

#[cfg(target_arch = "aarch64")]
mod arm;
mod scalar;
#[cfg(target_arch = "x86_64")]
mod x86;

use anyhow::{Result, ensure};
use half::f16;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::{Call, Kernel, Layout, Storage};
use crate::model::graph::{OCTET, Shape};

pub(super) const MOST_LANES: usize = 2 * OCTET;

/// # Safety
/// Every function needs a CPU with the implementation's features, and pointers that are valid for
/// one whole vector, unless it says otherwise. None needs alignment.
pub(super) trait Simd {
    /// Channels in a vector: one octet or two.
    const LANES: usize;
    /// Pixels for which two vectors of sums fit in registers. Divides `TILE`.
    const ROWS: usize;
    /// Subtracted from a level of 0 to 255 to store it: Arm multiplies only signed bytes.
    const LEVEL_SHIFT: u8 = 0;

    type Floats: Copy;
    type Ints: Copy;
    /// Eight levels of one pixel, ready to meet every lane.
    type Octet: Copy;
    /// Eight weights for each lane.
    type Weights: Copy;

    /// Where the weight of a lane's `input` lies among the bytes of [`Self::Weights`].
    fn weight_position(lane: usize, input: usize) -> usize {
        input / 4 * 4 * Self::LANES + lane * 4 + input % 4
    }

    unsafe fn splat(value: f32) -> Self::Floats;
    unsafe fn load(from: *const f32) -> Self::Floats;
    unsafe fn store(to: *mut f32, value: Self::Floats);
    unsafe fn load_halves(from: *const f16) -> Self::Floats;
    /// Rounds to even.
    unsafe fn store_halves(to: *mut f16, value: Self::Floats);
    /// Each octet of lanes from its own address: `from`, then `step` values further.
    #[inline(always)]
    unsafe fn load_octets(from: *const f16, _step: usize) -> Self::Floats {
        Self::load_halves(from)
    }
    /// Each octet of lanes to its own address.
    #[inline(always)]
    unsafe fn store_octets(to: *mut f32, _step: usize, value: Self::Floats) {
        Self::store(to, value);
    }
    unsafe fn add(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn mul(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`, rounded once.
    unsafe fn mul_add(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    unsafe fn max(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// Clamps to between zero and `cap`, which is not negative.
    unsafe fn relu(value: Self::Floats, cap: Self::Floats) -> Self::Floats;
    /// For each `i` with the bit `BIT` of 1, 2 or 4 clear, swaps lane `i + BIT` of `a` with lane
    /// `i` of `b`.
    unsafe fn exchange<const BIT: usize>(a: Self::Floats, b: Self::Floats) -> [Self::Floats; 2];
    /// Moves each value one lane up or down. `new` fills the lane that is left empty.
    unsafe fn slide<const UP: bool>(value: Self::Floats, new: f32) -> Self::Floats;
    /// Rounds four vectors to even, clamps them to 0..=255 and stores a byte for each lane.
    unsafe fn store_levels(to: *mut u8, values: [Self::Floats; 4]);

    unsafe fn load_ints(from: *const i32) -> Self::Ints;
    unsafe fn load_levels(from: *const u8) -> Self::Octet;
    unsafe fn load_weights(from: *const i8) -> Self::Weights;
    /// Adds eight products to each lane. Exact for weights that keep to `graph::GROUP_LIMIT`.
    unsafe fn dot(sums: Self::Ints, levels: Self::Octet, weights: Self::Weights) -> Self::Ints;
    unsafe fn to_floats(sums: Self::Ints) -> Self::Floats;
}

/// Transposes the 8 x 8 values of each octet of lanes.
#[inline(always)]
pub(super) unsafe fn transpose<S: Simd>(mut rows: [S::Floats; OCTET]) -> [S::Floats; OCTET] {
    for at in [0, 2, 4, 6] {
        [rows[at], rows[at + 1]] = S::exchange::<1>(rows[at], rows[at + 1]);
    }
    for at in [0, 1, 4, 5] {
        [rows[at], rows[at + 2]] = S::exchange::<2>(rows[at], rows[at + 2]);
    }
    for at in 0..4 {
        [rows[at], rows[at + 4]] = S::exchange::<4>(rows[at], rows[at + 4]);
    }
    rows
}

/// Asks for a cache line that will soon be read. Any address is harmless.
#[inline(always)]
pub(super) fn prefetch<T>(line: *const T) {
    #[cfg(target_arch = "x86_64")]
    x86::prefetch(line.cast());
    #[cfg(target_arch = "aarch64")]
    arm::prefetch(line.cast());
}

/// For tensors that are read or written in order. The processor's own prefetching stops at the end
/// of each page, and does little for stores.
#[inline(always)]
pub(super) fn prefetch_beyond<T>(current: *const T) {
    prefetch(current.wrapping_byte_add(6144));
}

/// Compiles plain loops for wider vectors too, and runs what this CPU has; the results are the
/// same. `work` and all that it calls must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if x86::has_avx2() {
        // SAFETY: just checked.
        return unsafe { x86::with_avx2(work) };
    }
    work()
}

/// The instruction sets that kernels are compiled for, slowest first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kernels {
    /// The reference for the others; far too slow for video
    Scalar,
    /// x86 since 2013
    Avx2,
    /// Intel Xeon since 2019, AMD since 2022
    Avx512Vnni,
    /// Raspberry Pi 4
    Neon,
    /// Raspberry Pi 5, Jetson Orin
    NeonDot,
}

impl Kernels {
    /// Those that this CPU runs, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::iter().filter(|kernels| kernels.is_available())
    }

    pub fn fastest() -> Self {
        Self::available().last().unwrap_or(Self::Scalar)
    }

    fn is_available(self) -> bool {
        match self {
            Self::Scalar => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => x86::has_avx2(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni => x86::has_avx512_vnni(),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => true,
            #[cfg(target_arch = "aarch64")]
            Self::NeonDot => std::arch::is_aarch64_feature_detected!("dotprod"),
            _ => false,
        }
    }
}

/// Holding one proves that this CPU runs these kernels. It tells how to pack weights for them.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    kernels: Kernels,
    pub(super) lanes: usize,
    pub(super) rows: usize,
    pub(super) level_shift: u8,
    pub(super) weight_position: fn(usize, usize) -> usize,
}

impl Isa {
    pub fn new(kernels: Kernels) -> Result<Self> {
        ensure!(
            kernels.is_available(),
            "this processor cannot run the {kernels} kernels; leave the choice out, or choose {}",
            Kernels::fastest()
        );
        Ok(match kernels {
            #[cfg(target_arch = "x86_64")]
            Kernels::Avx2 => Self::of::<x86::Avx2>(kernels),
            #[cfg(target_arch = "x86_64")]
            Kernels::Avx512Vnni => Self::of::<x86::Avx512Vnni>(kernels),
            #[cfg(target_arch = "aarch64")]
            Kernels::Neon => Self::of::<arm::Neon<false>>(kernels),
            #[cfg(target_arch = "aarch64")]
            Kernels::NeonDot => Self::of::<arm::Neon<true>>(kernels),
            _ => Self::of::<scalar::Scalar>(kernels),
        })
    }

    fn of<S: Simd>(kernels: Kernels) -> Self {
        const { assert!(S::LANES == OCTET || S::LANES == MOST_LANES) };
        let (lanes, level_shift) = (S::LANES, S::LEVEL_SHIFT);
        Self { kernels, lanes, rows: S::ROWS, level_shift, weight_position: S::weight_position }
    }

    pub fn layout(self, shape: Shape, storage: Storage) -> Layout {
        Layout { shape, storage, lanes: self.lanes }
    }

    /// # Safety
    /// `kernel` was packed for `self`, and `call` holds the buffers that it declared.
    pub(super) unsafe fn run(self, kernel: &impl Kernel, call: Call) {
        match self.kernels {
            #[cfg(target_arch = "x86_64")]
            Kernels::Avx2 => x86::run_avx2(kernel, call),
            #[cfg(target_arch = "x86_64")]
            Kernels::Avx512Vnni => x86::run_avx512_vnni(kernel, call),
            #[cfg(target_arch = "aarch64")]
            Kernels::Neon => arm::run_neon(kernel, call),
            #[cfg(target_arch = "aarch64")]
            Kernels::NeonDot => arm::run_neon_dot(kernel, call),
            _ => kernel.run::<scalar::Scalar>(call),
        }
    }
}
