//! How tensors and weights lie in memory.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::model::graph::Shape;

/// A cache line, and the widest vector.
pub const ALIGNMENT: usize = 64;

/// Pixels that a kernel computes at once. It may overrun the end of a row by less than this.
pub(super) const TILE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// Channels last, with no gaps: what goes into a network.
    PlainBytes,
    /// Channels last, with no gaps: what comes out.
    PlainFloats,
    /// One plane of pixels for each vector of channels, in 16-bit floats: moving whole floats
    /// between caches would cost more than most filters. Channels that fill up the last vector
    /// hold zero, or meet weights of zero.
    Halves,
    /// Planes of quantised levels, stored as [`super::Simd::store_levels`] does.
    Levels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub shape: Shape,
    pub storage: Storage,
    pub lanes: usize,
}

impl Layout {
    pub fn axes(self) -> [usize; 4] {
        match self.storage {
            Storage::PlainBytes | Storage::PlainFloats => {
                [1, self.shape.height, self.shape.width, self.shape.channels]
            }
            Storage::Halves | Storage::Levels => {
                [1, self.planes(), self.pitch() / self.lanes, self.lanes]
            }
        }
    }

    pub(super) fn planes(self) -> usize {
        self.shape.channels.div_ceil(self.lanes)
    }

    /// Values from one plane to the next. The extra tile takes overruns, and keeps planes from
    /// competing for the same cache sets.
    pub(super) fn pitch(self) -> usize {
        (self.shape.pixels().next_multiple_of(TILE) + TILE) * self.lanes
    }

    pub fn bytes(self) -> usize {
        let value_bytes = match self.storage {
            Storage::PlainBytes | Storage::Levels => 1,
            Storage::Halves => 2,
            Storage::PlainFloats => 4,
        };
        self.axes().iter().product::<usize>() * value_bytes
    }

    pub(super) fn fits(self, buffer: &[u8]) -> bool {
        buffer.len() == self.bytes() && buffer.as_ptr().addr().is_multiple_of(ALIGNMENT)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; ALIGNMENT]);

/// Starts on a cache line and is filled up to whole lines with zeros.
pub(super) struct Aligned<T>(Vec<Line>, PhantomData<T>);

impl<T: Pod> Aligned<T> {
    pub fn zeroed(values: usize) -> Self {
        let mut buffer = Self(Vec::new(), PhantomData);
        buffer.grow_to(values);
        buffer
    }

    pub fn grow_to(&mut self, values: usize) {
        let lines = (values * size_of::<T>()).div_ceil(ALIGNMENT);
        if lines > self.0.len() {
            self.0.resize(lines, Line::zeroed());
        }
    }

    /// One value a channel. For values of four bytes, whole lines are whole vectors.
    pub fn from_fn(values: usize, value: impl Fn(usize) -> T) -> Self {
        let mut buffer = Self::zeroed(values);
        buffer[..values].iter_mut().enumerate().for_each(|(at, slot)| *slot = value(at));
        buffer
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
