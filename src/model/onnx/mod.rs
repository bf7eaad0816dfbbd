//! ONNX, the one format that every engine loads.
//!
//! The picture goes in as channels-last bytes and the outputs are channels-last floats.
//!
//! An int8 convolution is written in the QDQ form that TensorRT takes: signed, with zero points of
//! zero and one scale for the whole input. The network needs a range for each input channel, so a
//! `Mul` and an `Add` first stretch every channel to -128..=127, and that one scale is 1. Weights
//! are floats that lie on their int8 steps, followed by such a pair too: TensorRT 8 wants it so.

mod read;
mod write;

pub use self::read::{picture_shape, read};
pub use self::write::write;

/// Transposes each matrix of `rows` by `columns` in `values`. ONNX has a filter's channels before
/// its taps, and a graph has them after.
fn transposed<T: Copy>(values: &[T], rows: usize, columns: usize) -> Vec<T> {
    if rows == 1 || columns == 1 {
        return values.to_vec();
    }
    let mut result = Vec::with_capacity(values.len());
    for matrix in values.chunks(rows * columns) {
        for column in 0..columns {
            result.extend(matrix[column..].iter().step_by(columns));
        }
    }
    result
}
