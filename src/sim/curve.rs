//! A smooth curve through keys, which never overshoots them.

/// Cubic between its keys and level beyond them; zero while it has none.
#[derive(Clone, Debug, Default)]
pub struct Curve {
    keys: Vec<(f64, f64)>,
}

/// Keys closer than this would make the slope between them meaningless.
const SAME_PLACE: f64 = 1e-4;

impl Curve {
    pub fn through(keys: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut curve = Self::default();
        keys.into_iter().for_each(|(at, value)| curve.key(at, value));
        curve
    }

    /// Adds a key, or replaces the one at that place.
    pub fn key(&mut self, at: f64, value: f64) {
        let index = self.keys.partition_point(|key| key.0 < at - SAME_PLACE);
        match self.keys.get_mut(index) {
            Some(key) if key.0 < at + SAME_PLACE => *key = (at, value),
            _ => self.keys.insert(index, (at, value)),
        }
    }

    pub fn at(&self, at: f64) -> f64 {
        let next = self.keys.partition_point(|key| key.0 <= at);
        if next == 0 || next == self.keys.len() {
            return self.keys.get(next.saturating_sub(1)).map_or(0.0, |key| key.1);
        }
        let ((start, from), (end, to)) = (self.keys[next - 1], self.keys[next]);
        let span = end - start;
        hermite(
            [from, self.slope(next - 1) * span, to, self.slope(next) * span],
            (at - start) / span,
        )
    }

    /// That of the parabola through a key and its neighbours, held to what keeps the curve monotone.
    fn slope(&self, index: usize) -> f64 {
        let Some(&[a, b, c]) = self.keys.get(index.wrapping_sub(1)..index + 2) else {
            return 0.0;
        };
        let (before, after) = ((b.1 - a.1) / (b.0 - a.0), (c.1 - b.1) / (c.0 - b.0));
        if before * after <= 0.0 {
            return 0.0;
        }
        let limit = 3.0 * before.abs().min(after.abs());
        ((before * (c.0 - b.0) + after * (b.0 - a.0)) / (c.0 - a.0)).clamp(-limit, limit)
    }
}

/// The cubic with that start, starting slope, end and final slope, for `u` from 0 to 1.
pub fn hermite([from, from_slope, to, to_slope]: [f64; 4], u: f64) -> f64 {
    from + (to - from) * ease(u) + u * (1.0 - u) * (from_slope * (1.0 - u) - to_slope * u)
}

/// From 0 to 1 as `u` goes from 0 to 1, level at both ends and beyond.
pub fn ease(u: f64) -> f64 {
    let u = u.clamp(0.0, 1.0);
    u * u * (3.0 - 2.0 * u)
}

pub fn mix(from: f64, to: f64, u: f64) -> f64 {
    from + (to - from) * u
}
