//! A gait signature: numbers that describe a walker's body and gait. It is biometric data.

use std::time::Duration;

use serde::ser::{Serialize, SerializeMap, Serializer};

/// How long a walk's signature is kept anywhere, unless a patient is enrolled with it.
pub const SIGNATURE_LIFETIME: Duration = Duration::from_hours(24);
pub const SIGNATURE_VALUES: usize = 128;
const TAG_BYTES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct SignatureModel {
    /// The start of its file's SHA-256.
    pub tag: [u8; TAG_BYTES],
    /// The least similarity that is a match. Each model has its own, and the hub has no model.
    pub match_from_thousandths: u16,
}

#[derive(Clone, PartialEq)]
pub struct GaitSignature {
    pub model: SignatureModel,
    values: [i8; SIGNATURE_VALUES],
}

impl GaitSignature {
    /// Only the direction of `vector` is kept. `None` if it has none.
    pub fn new(model: SignatureModel, vector: [f32; SIGNATURE_VALUES]) -> Option<Self> {
        let largest = vector.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let values = vector.map(|value| (127.0 * value / largest).round() as i8);
        (largest > 0.0 && vector.iter().all(|it| it.is_finite())).then_some(Self { model, values })
    }

    /// What several walks have in common. `None` unless they are of one model.
    pub fn mean(walks: &[Self]) -> Option<Self> {
        let model = &walks.first()?.model;
        let directions: Vec<_> = walks.iter().map(Self::direction).collect();
        let sum = std::array::from_fn(|index| directions.iter().map(|it| it[index]).sum());
        Self::new(model.clone(), sum).filter(|_| walks.iter().all(|walk| walk.model == *model))
    }

    /// The cosine, from -1 to 1. Between different models there is none.
    pub fn similarity(&self, other: &Self) -> Option<f32> {
        let cosine = || self.direction().iter().zip(other.direction()).map(|(a, b)| a * b).sum();
        (self.model == other.model).then(cosine)
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.similarity(other)
            .is_some_and(|it| 1000.0 * it >= self.model.match_from_thousandths.into())
    }

    fn direction(&self) -> [f32; SIGNATURE_VALUES] {
        let values = self.values.map(f32::from);
        let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
        values.map(|value| value / length)
    }

    /// The model's tag, its threshold, and the values.
    pub fn to_bytes(&self) -> Vec<u8> {
        let threshold = self.model.match_from_thousandths.to_be_bytes();
        [&self.model.tag[..], &threshold, bytemuck::cast_slice(&self.values)].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&tag, rest) = bytes.split_first_chunk()?;
        let (&threshold, values) = rest.split_first_chunk()?;
        let match_from_thousandths = u16::from_be_bytes(threshold);
        let values: [i8; SIGNATURE_VALUES] = bytemuck::cast_slice(values).try_into().ok()?;
        let is_sound =
            (1..=1000).contains(&match_from_thousandths) && values.iter().any(|&it| it != 0);
        is_sound.then_some(Self { model: SignatureModel { tag, match_from_thousandths }, values })
    }
}

/// As two keys of a walk's JSON.
impl Serialize for GaitSignature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = serializer.serialize_map(Some(2))?;
        keys.serialize_entry("signature", &self.values[..])?;
        keys.serialize_entry("signature_model", &hex::encode(self.model.tag))?;
        keys.end()
    }
}

/// Leaves the values out, so that they cannot reach a log.
impl std::fmt::Debug for GaitSignature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GaitSignature(of model {})", hex::encode(self.model.tag))
    }
}
