//! Levenberg-Marquardt for problems with a few dozen unknowns.

use nalgebra::{DMatrix, DVector};

const MAX_ITERATIONS: usize = 60;
/// For derivatives by differences. Unknowns are metres, radians and logarithms, all near one.
const NUDGE: f64 = 1e-6;

/// Moves `unknowns` to the nearest minimum of the summed squares of `residuals`, and returns that sum.
pub fn minimise(unknowns: &mut [f64], residuals: impl Fn(&[f64]) -> Vec<f64>) -> f64 {
    let evaluate = |at: &DVector<f64>| DVector::from_vec(residuals(at.as_slice()));
    let mut best = DVector::from_column_slice(unknowns);
    let mut errors = evaluate(&best);
    let mut damping = 1e-3;
    for _ in 0..MAX_ITERATIONS {
        let mut jacobian = DMatrix::zeros(errors.len(), best.len());
        for (index, mut column) in jacobian.column_iter_mut().enumerate() {
            let mut nudged = best.clone();
            nudged[index] += NUDGE;
            column.copy_from(&((evaluate(&nudged) - &errors) / NUDGE));
        }
        let (normal, gradient) = (jacobian.tr_mul(&jacobian), jacobian.tr_mul(&errors));
        let cost = errors.norm_squared();
        while damping < 1e8 {
            let damped =
                &normal + DMatrix::from_diagonal(&normal.diagonal().map(|d| damping * d + 1e-9));
            if let Some(factors) = damped.cholesky() {
                let trial = &best - factors.solve(&gradient);
                let trial_errors = evaluate(&trial);
                if trial_errors.norm_squared() < cost {
                    (best, errors, damping) = (trial, trial_errors, damping / 5.0);
                    break;
                }
            }
            damping *= 5.0;
        }
        if errors.norm_squared() >= cost * (1.0 - 1e-7) {
            break;
        }
    }
    unknowns.copy_from_slice(best.as_slice());
    errors.norm_squared()
}
