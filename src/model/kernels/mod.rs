//! Fused operators for quantised networks: the home of `unsafe`.
//!
//! Each kernel is written once, over [`simd::Simd`], and gives the same bits on every instruction
//! set. Integer sums are exact, and floats are combined by IEEE operations in one fixed order.
//!
//! Kernels work on raw pointers. What makes that sound is split in two: each kernel's constructor
//! declares the [`Layout`]s and the scratch space that it stays within, and [`Operator::run`]
//! refuses buffers of any other size.

#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]
// Lanes and registers are indexed in step. Closures and adaptors are avoided in kernels because,
// unless inlined, they lose their caller's instruction set.
#![allow(clippy::needless_range_loop)]

pub mod decoder;
pub mod dense;
pub mod depthwise;
mod layout;
mod peak;
pub mod quantise;
pub mod resample;
mod simd;

use std::num::NonZeroUsize;
use std::ops::Range;

use anyhow::{Result, ensure};
use half::f16;

use layout::Aligned;
pub use layout::{ALIGNMENT, Layout, Storage};
pub use peak::Peak;
use simd::Simd;
pub use simd::{Isa, Kernels, vectorised};

/// One thread's share of one run of a kernel.
#[derive(Clone, Copy)]
struct Call {
    inputs: [*const u8; 2],
    output: *mut u8,
    scratch: *mut f32,
    part: usize,
    parts: usize,
}

// SAFETY: parts have their own scratch, write disjoint parts of the output, and end before
// `Operator::run` returns.
unsafe impl Send for Call {}

impl Call {
    /// The vector at offset `at` of an input in [`Storage::Halves`].
    #[inline(always)]
    unsafe fn load<S: Simd>(self, input: usize, at: usize) -> S::Floats {
        let from = self.inputs[input].cast::<f16>().add(at);
        simd::prefetch_beyond(from);
        S::load_halves(from)
    }

    #[inline(always)]
    unsafe fn store<S: Simd>(self, at: usize, value: S::Floats) {
        S::store_halves(self.output.cast::<f16>().add(at), value);
    }

    #[inline(always)]
    fn share_of(self, count: usize) -> Range<usize> {
        count * self.part / self.parts..count * (self.part + 1) / self.parts
    }
}

trait Kernel: Send + Sync + 'static {
    /// Must be `#[inline(always)]`, as must all that it calls.
    ///
    /// # Safety
    /// The CPU runs `S`, which the kernel was packed for, and `call` holds buffers as declared.
    unsafe fn run<S: Simd>(&self, call: Call);
}

/// Multiply-adds in one run of an operator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Work {
    pub int8: usize,
    pub float: usize,
}

/// What a kernel promises to stay within.
pub struct Ports {
    pub inputs: Vec<Layout>,
    pub output: Layout,
    pub work: Work,
    scratch_floats: usize,
}

impl Ports {
    fn new(inputs: impl IntoIterator<Item = Layout>, output: Layout) -> Self {
        let inputs = inputs.into_iter().collect();
        Self { inputs, output, work: Work::default(), scratch_floats: 0 }
    }
}

/// A kernel with its weights packed for an instruction set that this CPU has.
pub struct Operator {
    pub ports: Ports,
    kernel: Box<dyn Fn(Call) + Send + Sync>,
}

impl Operator {
    /// Below this, waking another thread costs more than it saves. Tests share every size.
    const BYTES_WORTH_SHARING: usize = if cfg!(test) { 1 } else { 8 << 10 };

    fn new(isa: Isa, ports: Ports, kernel: impl Kernel) -> Self {
        // SAFETY: only `run` calls this, having checked the buffers.
        Self { ports, kernel: Box::new(move |call| unsafe { isa.run(&kernel, call) }) }
    }

    /// # Panics
    /// If a buffer does not fit its port.
    pub fn run(&self, inputs: &[&[u8]], output: &mut [u8], workers: &mut Workers) {
        assert!(inputs.len() == self.ports.inputs.len() && self.ports.output.fits(output));
        assert!(self.ports.inputs.iter().zip(inputs).all(|(port, input)| port.fits(input)));
        let Workers { pool, scratch } = workers;
        let pool = pool.as_ref().filter(|_| output.len() >= Self::BYTES_WORTH_SHARING);
        let parts = if pool.is_some() { scratch.len() } else { 1 };
        let inputs = [0, 1].map(|slot| inputs.get(slot).map_or(std::ptr::null(), |it| it.as_ptr()));
        let output = output.as_mut_ptr();
        let call = |part: usize, scratch: &mut Aligned<f32>| {
            scratch.grow_to(self.ports.scratch_floats);
            Call { inputs, output, scratch: scratch.as_mut_ptr(), part, parts }
        };
        let Some(pool) = pool else { return (self.kernel)(call(0, &mut scratch[0])) };
        pool.in_place_scope(|scope| {
            for part in 1..parts {
                let call = call(part, &mut scratch[part]);
                scope.spawn(move |_| (self.kernel)(call));
            }
            (self.kernel)(call(0, &mut scratch[0]));
        });
    }
}

/// The threads that share an operator, the caller among them, and their scratch space.
pub struct Workers {
    pool: Option<rayon_core::ThreadPool>,
    scratch: Vec<Aligned<f32>>,
}

impl Workers {
    /// Each thread repeats the rows at the edges of its share, so more would only add work.
    const MOST: usize = 16;

    pub fn new(threads: NonZeroUsize) -> Result<Self> {
        ensure!(
            threads.get() <= Self::MOST,
            "a network cannot use {threads} threads; give {} at most",
            Self::MOST
        );
        let helpers = threads.get() - 1;
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(helpers);
        let pool = (helpers > 0).then(|| pool.build()).transpose()?;
        Ok(Self { pool, scratch: (0..=helpers).map(|_| Aligned::zeroed(0)).collect() })
    }
}
