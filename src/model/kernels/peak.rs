//! How fast this processor multiplies when it has nothing else to do: the yardstick for kernels.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

use super::dense::Matrix;
use super::layout::Aligned;
use super::{Call, Isa, Kernel, Kernels, Simd, Work};
use crate::model::graph::{Int8, Shape};

/// Multiply-adds a nanosecond.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Peak {
    pub int8: f64,
    pub float: f64,
}

/// Weights and levels for this many inputs fit in any first-level cache.
const INPUTS: usize = 512;
const REPEATS: usize = 32;
/// More than any processor has in flight, and few enough for its registers.
const CHAINS: usize = 12;

impl Peak {
    /// On one thread.
    pub fn measure(kernels: Kernels) -> Result<Self> {
        let isa = Isa::new(kernels)?;
        let shape = Shape { height: 1, width: isa.rows, channels: 2 * isa.lanes };
        let each = vec![1.0; shape.channels];
        let int8 = Int8 { input: None, weights: vec![1; shape.channels * INPUTS], scales: each };
        let matrix = Matrix::pack(isa, shape, &int8, &int8.scales)?;
        let levels = Aligned::zeroed(matrix.input.bytes());
        Ok(Self {
            int8: best_rate(isa, &Products { matrix, levels }, shape.values() * INPUTS * REPEATS),
            float: best_rate(isa, &Chains, CHAINS * isa.lanes * INPUTS * REPEATS),
        })
    }

    /// The least time that `work` could take.
    pub fn ms_for(self, work: Work) -> f64 {
        (work.int8 as f64 / self.int8 + work.float as f64 / self.float) / 1e6
    }
}

/// Tries are short and many, so that some escape interruption.
fn best_rate(isa: Isa, kernel: &impl Kernel, multiply_adds: usize) -> f64 {
    let (output, scratch) = (std::ptr::null_mut(), std::ptr::null_mut());
    let call = Call { inputs: [std::ptr::null(); 2], output, scratch, part: 0, parts: 1 };
    let rate = |_| {
        let start = Instant::now();
        // SAFETY: both kernels here were made for `isa` and touch none of the call's buffers.
        unsafe { isa.run(kernel, call) };
        multiply_adds as f64 / start.elapsed().as_nanos() as f64
    };
    (0..500).map(rate).fold(0.0, f64::max)
}

struct Products {
    matrix: Matrix,
    levels: Aligned<u8>,
}

impl Kernel for Products {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, _: Call) {
        for _ in 0..REPEATS {
            black_box(self.matrix.tile::<S, 2>(black_box(self.levels.as_ptr()), 0));
        }
    }
}

struct Chains;

impl Kernel for Chains {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, _: Call) {
        let half = black_box(S::splat(0.5));
        let mut sums = black_box([half; CHAINS]);
        for _ in 0..INPUTS * REPEATS {
            for chain in 0..CHAINS {
                sums[chain] = S::mul_add(half, half, sums[chain]);
            }
        }
        black_box(sums);
    }
}
