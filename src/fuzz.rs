//! Seeded damage, for the tests of whatever reads outside input. Their names begin with `fuzzed`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ciborium::Value;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A build costs more than a run, so one run shows several failures.
const MOST_FAILURES: usize = 5;
const SHOWN_BYTES: usize = 1500;

/// At the edges of the integer types, and of the dates that `jiff` holds, in milliseconds.
#[rustfmt::skip]
const INTEGERS: &[i64] = &[
    0, 1, -1, 2, 3, 100, 101, 127, 255, 256, 32_767, -32_768, 65_536, 1 << 20,
    i32::MAX as i64, i32::MIN as i64, u32::MAX as i64, 1 << 53, i64::MAX, i64::MIN,
    253_402_207_200_000, -377_705_023_201_000,
];

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "", " ", "\n", "\r", "\t", "\0", "\"", "'", "\\", ",", ";", ":", ".", "-", "/", "..", "=", "#",
    "%", "%00", "@", "+", "&", "|", "[", "]", "{", "}", "<x-fuzz>", "\u{feff}", "\u{a0}", "e\u{301}",
    "İ", "ß", "４", "“", "👣", "nan", "inf", "-inf", "1e308", "1e-320", "-0.0", "0.5", "1,5",
    "1.2E+11", "18446744073709551615", "null", "true", "0000-01-01", "-009999-01-01", "9999-12-31",
    "2024-02-29", "9999-12-30T22:00:00Z", "-009999-01-02T01:59:59Z",
];

/// Runs `cases` cases, or `GAITD_FUZZ` times as many. `check` panics at a fault.
pub fn each(cases: u64, mut check: impl FnMut(&mut Fuzz)) {
    let times = std::env::var("GAITD_FUZZ").map_or(1, |times| times.parse().expect("a number"));
    let failures = (0..cases * times).filter_map(|seed| {
        let mut fuzz = Fuzz { random: Xoshiro256PlusPlus::seed_from_u64(seed), made: Vec::new() };
        catch_unwind(AssertUnwindSafe(|| check(&mut fuzz))).err()?;
        Some(format!("case {seed}: {}", fuzz.made.join("\n    ")))
    });
    let failures: Vec<_> = failures.take(MOST_FAILURES).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// `check` also says whether its input was accepted. One answer throughout would show that the
/// damage is either stopped at the door or never seen.
pub fn run(cases: u64, mut check: impl FnMut(&mut Fuzz) -> bool) {
    let mut answers = [0; 2];
    each(cases, |fuzz| answers[usize::from(check(fuzz))] += 1);
    let [refused, accepted] = answers;
    println!("{refused} refused, {accepted} accepted");
    assert!(refused > 0 && accepted > 0);
}

pub struct Fuzz {
    random: Xoshiro256PlusPlus,
    /// What this case was given, for the report of its failure.
    made: Vec<String>,
}

impl Fuzz {
    pub fn below(&mut self, end: usize) -> usize {
        self.random.random_range(0..end.max(1))
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn integer(&mut self) -> i64 {
        self.pick(INTEGERS)
    }

    /// A number or a scrap of text that parsers stumble over.
    pub fn word(&mut self) -> String {
        if self.one_in(3) { self.integer().to_string() } else { self.pick(WORDS).into() }
    }

    /// Mostly one change, so that the input gets past the parser's first checks.
    fn changes(&mut self) -> std::ops::Range<usize> {
        0..self.pick(&[1, 1, 1, 2, 2, 5])
    }

    fn note(&mut self, bytes: &[u8]) {
        self.made.push(bytes[..bytes.len().min(SHOWN_BYTES)].escape_ascii().to_string());
    }

    /// Keeps the length, for formats that are held together by offsets.
    pub fn overwrite(&mut self, bytes: &mut [u8]) {
        for _ in self.changes() {
            let (at, word) = (self.below(bytes.len()), self.integer() as u32);
            let Some(old) = bytes.get(at).copied() else { return };
            let new = match self.below(5) {
                0 => word.to_le_bytes().into(),
                1 => word.to_be_bytes().into(),
                2 => vec![old ^ 1 << self.below(8)],
                3 => vec![word as u8],
                _ => vec![self.random.random()],
            };
            bytes[at..].iter_mut().zip(&new).for_each(|(byte, new)| *byte = *new);
            self.made.push(format!("{new:?} at {at}"));
        }
    }

    pub fn bytes(&mut self, clean: &[u8]) -> Vec<u8> {
        let mut bytes = clean.to_vec();
        for _ in self.changes() {
            self.change(&mut bytes);
        }
        self.note(&bytes);
        bytes
    }

    fn change(&mut self, bytes: &mut Vec<u8>) {
        let start = self.below(bytes.len() + 1);
        let longest = self.pick(&[2, 8, 64]);
        let end = bytes.len().min(start + 1 + self.below(longest));
        match self.below(8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => {
                let (to, piece) = (self.below(bytes.len()), bytes[start..end].to_vec());
                bytes.splice(to..to, piece);
            }
            3 => drop(bytes.splice(start..start, self.word().into_bytes())),
            _ => self.overwrite(bytes),
        }
    }

    /// Mostly swaps a whole number or word for an awkward one.
    pub fn text(&mut self, clean: &str) -> String {
        let mut bytes = clean.as_bytes().to_vec();
        for _ in self.changes() {
            let is_part = match self.below(4) {
                0 => {
                    self.change(&mut bytes);
                    continue;
                }
                1 => |byte: &u8| byte.is_ascii_alphanumeric(),
                _ => |byte: &u8| byte.is_ascii_digit() || *byte == b'.',
            };
            let from = self.below(bytes.len());
            let at = bytes[from..].iter().position(is_part).map_or(from, |ahead| from + ahead);
            let start = at - bytes[..at].iter().rev().take_while(|byte| is_part(byte)).count();
            let end = at + bytes[at..].iter().take_while(|byte| is_part(byte)).count();
            bytes.splice(start..end, self.word().into_bytes());
        }
        self.note(&bytes);
        String::from_utf8_lossy(&bytes).into()
    }

    /// Sound CBOR, with absurd values and with parts left out or repeated.
    pub fn cbor(&mut self, clean: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let tree = self.tree(ciborium::from_reader(clean).unwrap());
        ciborium::into_writer(&tree, &mut bytes).unwrap();
        bytes
    }

    /// The same for JSON.
    pub fn json(&mut self, clean: &impl serde::Serialize) -> Vec<u8> {
        let tree = Value::serialized(&serde_json::to_value(clean).unwrap()).unwrap();
        serde_json::to_vec(&self.tree(tree)).unwrap()
    }

    fn tree(&mut self, mut tree: Value) -> Value {
        for _ in self.changes() {
            self.alter(&mut tree, "");
        }
        tree
    }

    fn alter(&mut self, value: &mut Value, path: &str) {
        match value {
            Value::Map(entries) if !entries.is_empty() && !self.one_in(10) => {
                // A large part is chosen more often, but does not crowd out the small ones.
                let size = |value: &Value| value.as_map().map_or(1, Vec::len);
                let places =
                    entries.iter().enumerate().flat_map(|(at, it)| vec![at; size(&it.1).max(1)]);
                let at = self.pick(&places.collect::<Vec<_>>());
                let (key, value) = &mut entries[at];
                return self.alter(value, &format!("{path}/{key:?}"));
            }
            Value::Array(items) if !items.is_empty() && !self.one_in(4) => {
                let at = self.below(items.len());
                return self.alter(&mut items[at], &format!("{path}/{at}"));
            }
            _ if self.one_in(12) => *value = self.pick(&[Value::Null, 1e308.into(), (-1).into()]),
            Value::Map(entries) => self.rearrange(entries),
            Value::Array(items) => self.rearrange(items),
            Value::Text(text) => *text = if self.one_in(2) { self.word() } else { self.text(text) },
            Value::Bytes(bytes) => *bytes = self.bytes(bytes),
            Value::Bool(flag) => *flag ^= true,
            Value::Float(number) => {
                *number = self.integer() as f64 / self.pick(&[1.0, 1e9, 1e-280])
            }
            _ => *value = self.integer().into(),
        }
        self.note(format!("{path} = {value:?}").as_bytes());
    }

    fn rearrange<T: Clone>(&mut self, items: &mut Vec<T>) {
        let at = self.below(items.len());
        match self.below(5) {
            _ if items.is_empty() => {}
            0 => items.clear(),
            1 => items.truncate(1),
            2 => items.reverse(),
            3 => drop(items.remove(at)),
            _ => items.insert(at, items[at].clone()),
        }
    }
}
