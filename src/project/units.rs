//! Sizes and durations as people write them.

use std::fmt;
use std::time::Duration;

use serde::de::{self, Deserialize, Deserializer, Visitor};

/// `1048576`, `"64MiB"`, `"1.5 gb"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub u64);

/// `"30d"`, `"12 hours"`, `"90s"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seconds(pub u64);

const TIME_UNITS: &[(&[&str], u64)] = &[
    (&["s", "sec", "second", "seconds"], 1),
    (&["m", "min", "minute", "minutes"], 60),
    (&["h", "hour", "hours"], 3_600),
    (&["d", "day", "days"], 86_400),
    (&["w", "week", "weeks"], 604_800),
];

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expected = "a duration such as \"30d\", in s, m, h, d or w";
        deserializer.deserialize_any(Quantity { units: TIME_UNITS, expected }).map(Self)
    }
}

/// `90`, `0.5s`, `500ms`, `2h`, `1h30m`. A bare number is seconds.
pub fn time_limit(text: &str) -> Result<Duration, &'static str> {
    let finer: [(&[&str], u64); 2] = [(&["ms"], 1), (&[""], 1000)];
    let units = TIME_UNITS.iter().map(|&(names, seconds)| (names, seconds * 1000));
    let units: Vec<_> = units.chain(finer).collect();
    let parts = text.as_bytes().chunk_by(|a, b| !(a.is_ascii_alphabetic() && b.is_ascii_digit()));
    let mut parts = parts.map(|part| quantity(str::from_utf8(part).ok()?, &units));
    let millis = parts.try_fold(0u64, |sum, part| sum.checked_add(part?)).filter(|&it| it > 0);
    millis.map(Duration::from_millis).ok_or("expected a time above zero, such as 90s, 30m or 8h")
}

const SIZE_UNITS: &[(&[&str], u64)] = &[
    (&["", "b"], 1),
    (&["k", "kib"], 1 << 10),
    (&["m", "mib"], 1 << 20),
    (&["g", "gib"], 1 << 30),
    (&["t", "tib"], 1 << 40),
    (&["kb"], 1_000),
    (&["mb"], 1_000_000),
    (&["gb"], 1_000_000_000),
    (&["tb"], 1_000_000_000_000),
];

/// A number and one of `units`, in any letter case, with or without a space.
fn quantity(text: &str, units: &[(&[&str], u64)]) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let (_, factor) = units.iter().find(|(names, _)| names.contains(&unit.trim()))?;
    Some((number.parse::<f64>().ok()? * *factor as f64).round() as u64)
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expected = "a number of bytes, or a size such as \"64MiB\"";
        deserializer.deserialize_any(Quantity { units: SIZE_UNITS, expected }).map(Self)
    }
}

struct Quantity {
    units: &'static [(&'static [&'static str], u64)],
    expected: &'static str,
}

impl Visitor<'_> for Quantity {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
        quantity(text, self.units).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<u64, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<u64, E> {
        self.visit_str(&number.to_string())
    }
}
