//! `manifest.json`: read as leniently as agents write it, written one way.

use std::fmt;

use blake3::Hash;
use bstr::ByteSlice;
use chrono::{DateTime, SecondsFormat};
use serde_json::{Map, Value};

use super::version::{Revision, Version};
use crate::diff::Impact;
use crate::disk::RelPath;
use crate::project::log::LogRow;
use crate::{clock, text};

pub const FILE: &str = "manifest.json";
pub const ABSENT: &str = "absent";

const USUAL_MODE: u32 = 0o644;
const KEYS: [&str; 12] = [
    "version", "snapshot", "impact", "ts", "summary", "b3", "mode", "torn", "reason", "size",
    "restored", "auto",
];

/// What an entry's `impact` can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Initial,
    Edit(Impact),
    Rollback,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Initial => f.pad("INITIAL"),
            Self::Edit(impact) => impact.fmt(f),
            Self::Rollback => f.pad("ROLLBACK"),
        }
    }
}

/// A copy, as far as it is known. One made by hand has neither checksum nor mode on record.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub name: String,
    pub version: Version,
    pub b3: Option<String>,
    pub mode: Option<u32>,
    /// The file would not hold still while it was copied.
    pub may_be_torn: bool,
}

impl Snapshot {
    pub fn unverified(name: &str) -> Option<Self> {
        let version = Version::of_copy(name).filter(|_| RelPath::is_name(name.as_bytes()))?;
        Some(Self { name: name.to_owned(), version, b3: None, mode: None, may_be_torn: false })
    }

    /// The same copy, now known to hold a file with this hash and mode.
    pub fn holding(self, hash: &Hash, mode: u32) -> Self {
        Self { b3: Some(hash.to_hex()[..16].to_owned()), mode: Some(mode), ..self }
    }

    pub fn is_altered(&self, actual: &Hash) -> bool {
        self.b3.as_ref().is_some_and(|b3| !actual.to_hex().starts_with(b3.as_str()))
    }
}

/// `snapshot` is the file as it was; the rest describes the edit that followed.
#[derive(Clone, Debug)]
pub struct Entry {
    pub version: Version,
    pub snapshot: Option<Snapshot>,
    pub event: Event,
    pub ts: Value,
    pub summary: String,
    pub reason: Option<String>,
    pub size: Option<u64>,
    pub restored: Option<Revision>,
    /// The journal made it, and nobody asked for it.
    pub is_automatic: bool,
    unknown: Map<String, Value>,
}

/// Now, as an entry has it.
pub fn timestamp() -> Value {
    clock::now().to_rfc3339_opts(SecondsFormat::Secs, false).into()
}

impl Entry {
    pub fn new(version: Version, event: Event, summary: &str) -> Self {
        Self {
            version,
            snapshot: None,
            event,
            ts: timestamp(),
            summary: summary.to_owned(),
            reason: None,
            size: None,
            restored: None,
            is_automatic: false,
            unknown: Map::new(),
        }
    }

    /// In seconds since the epoch. One written by hand may not say, or not in RFC 3339.
    pub fn time(&self) -> Option<i64> {
        Some(DateTime::parse_from_rfc3339(self.ts.as_str()?).ok()?.timestamp())
    }

    pub fn names(&self, copy: &str) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.name == copy)
    }

    pub fn found_no_file(&self) -> bool {
        self.snapshot.is_none()
            && self.reason.as_ref().map_or(self.event == Event::Initial, |it| it == ABSENT)
    }

    pub fn row(&self, file: &RelPath) -> LogRow {
        let mut row = LogRow::new(self.event, file, &self.summary);
        row.version = self.version.to_string();
        if let Some(snapshot) = &self.snapshot {
            row.snapshot.clone_from(&snapshot.name);
        }
        row
    }

    pub fn parse(value: Value) -> Result<Self, String> {
        let Value::Object(object) = value else { return Err("it is not an object".into()) };
        let (mut known, mut unknown) = (Map::new(), Map::new());
        for (key, value) in object {
            match KEYS.iter().find(|known| key.eq_ignore_ascii_case(known)) {
                Some(&key) => known.insert(key.to_owned(), value),
                None => unknown.insert(key, value),
            };
        }
        let text = |key: &str| known.get(key).and_then(as_text);
        if let Some((found, meant)) = damaged_key(&known, &unknown) {
            return Err(format!("its key `{meant}` is damaged, and reads `{found}`"));
        }
        if text("reason").is_some_and(|it| is_flipped(&it.to_ascii_lowercase(), ABSENT)) {
            return Err("its \"reason\" is damaged".into());
        }
        let snapshot = text("snapshot").filter(|name| !matches!(name.trim(), "" | "-" | "null"));
        let b3 = text("b3").map(|b3| b3.to_ascii_lowercase()).filter(|b3| !b3.is_empty());
        // The mode is left out when it is the usual one, but only ckpt writes a checksum.
        let mode = text("mode").map(parse_mode).transpose()?.or(b3.is_some().then_some(USUAL_MODE));
        let version = text("version").ok_or("it has no \"version\"")?;
        let size = text("size").and_then(|size| size.parse().ok());
        let restored = text("restored").and_then(|it| parse_restored(&it));
        let may_be_torn = snapshot.is_some() && known.get("torn") == Some(&Value::Bool(true));
        let is_automatic = known.get("auto") == Some(&Value::Bool(true));
        // An agent may have used one of our keys in its own way, such as "size": "2 MB".
        let is_understood = [
            ("b3", snapshot.is_some()),
            ("mode", snapshot.is_some()),
            ("torn", may_be_torn),
            ("auto", is_automatic),
            ("size", size.is_some()),
            ("restored", restored.is_some()),
        ];
        for (key, _) in is_understood.into_iter().filter(|(_, is_understood)| !is_understood) {
            unknown.extend(known.get(key).map(|value| (key.to_owned(), value.clone())));
        }
        Ok(Self {
            version: version.parse::<Version>().map_err(|error| error.to_string())?,
            snapshot: snapshot.map(parse_copy).transpose()?.map(|it| Snapshot {
                b3,
                mode,
                may_be_torn,
                ..it
            }),
            event: text("impact").map_or(Ok(Event::Edit(Impact::Patch)), parse_event)?,
            ts: known.get("ts").cloned().unwrap_or_default(),
            summary: text("summary").unwrap_or_default(),
            reason: text("reason").map(|reason| reason.to_ascii_lowercase()),
            size,
            restored,
            is_automatic,
            unknown,
        })
    }

    fn to_json(&self) -> Value {
        let snapshot = self.snapshot.as_ref();
        let is_implied = |mode| mode == USUAL_MODE && snapshot.is_some_and(|it| it.b3.is_some());
        let mode = snapshot.and_then(|it| it.mode).filter(|&mode| !is_implied(mode));
        let values: [Option<Value>; KEYS.len()] = [
            Some(self.version.to_string().into()),
            Some(snapshot.map(|it| it.name.clone()).into()),
            Some(self.event.to_string().into()),
            Some(self.ts.clone()),
            Some(self.summary.clone().into()),
            snapshot.and_then(|it| it.b3.clone()).map(Value::from),
            mode.map(|mode| format!("{mode:03o}").into()),
            snapshot.filter(|it| it.may_be_torn).map(|_| true.into()),
            self.reason.clone().map(Value::from),
            self.size.map(Value::from),
            self.restored.as_ref().map(|it| it.to_string().into()),
            self.is_automatic.then_some(true.into()),
        ];
        let known = KEYS.iter().zip(values).filter_map(|(&key, value)| {
            // If this key were left out, an agent's own that is like it would be read as damage.
            let has_lookalike = self.unknown.keys().any(|other| is_flipped(other, key));
            Some((key.into(), value.or(has_lookalike.then_some(Value::Null))?))
        });
        Value::Object(known.chain(self.unknown.clone()).collect())
    }
}

/// An unknown key that is one bit away from one that the entry lacks, and that one. An agent's own
/// key can be too, so the entry or the value has to look like ckpt's.
fn damaged_key<'a>(
    known: &Map<String, Value>,
    unknown: &'a Map<String, Value>,
) -> Option<(&'a str, &'static str)> {
    let is_own = known.contains_key("b3");
    unknown.iter().find_map(|(found, value)| {
        let meant = *KEYS.iter().find(|&&it| is_flipped(found, it) && !known.contains_key(it))?;
        let is_damaged = match meant {
            "b3" => value.as_str().is_some_and(|it| it.len() == 16),
            "reason" => value == ABSENT,
            "restored" => known.get("impact").is_some_and(|it| it == "ROLLBACK"),
            "size" | "torn" | "auto" => false,
            _ => is_own,
        };
        is_damaged.then_some((found.as_str(), meant))
    })
}

/// Whether `found` is `meant` with one bit flipped.
pub fn is_flipped(found: &str, meant: &str) -> bool {
    let bits = found.bytes().zip(meant.bytes()).map(|(a, b)| (a ^ b).count_ones());
    found.len() == meant.len() && bits.sum::<u32>() == 1
}

pub fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// Only the last name counts, so a manifest cannot point outside its bucket.
fn parse_copy(path: String) -> Result<Snapshot, String> {
    let after = |separators: &[char]| path.rsplit(separators).next().and_then(Snapshot::unverified);
    after(&['/'])
        .or_else(|| after(&['/', '\\']))
        .ok_or_else(|| format!("snapshot `{path}` is not named for a version, like v1.0.0.py"))
}

fn parse_restored(text: &str) -> Option<Revision> {
    text.parse().ok().or_else(|| Version::of_copy(text).map(Revision::Version))
}

fn parse_event(word: String) -> Result<Event, String> {
    let edits = [Impact::Major, Impact::Minor, Impact::Patch].map(Event::Edit);
    let mut events = edits.into_iter().chain([Event::Initial, Event::Rollback]);
    events
        .find(|event| event.to_string().eq_ignore_ascii_case(word.trim()))
        .ok_or_else(|| format!("impact `{word}` is not MAJOR, MINOR, PATCH, INITIAL or ROLLBACK"))
}

fn parse_mode(digits: String) -> Result<u32, String> {
    let mode = u32::from_str_radix(&digits, 8).ok().filter(|&mode| mode <= 0o7777);
    mode.ok_or_else(|| format!("mode `{digits}` is not octal permission bits, like 755"))
}

/// The entries, oldest first, or why they cannot be read.
pub fn parse(bytes: &[u8]) -> Result<Vec<Entry>, String> {
    let values = match serde_json::from_str(&text::decode(bytes)?).map_err(|it| it.to_string())? {
        Value::Array(values) => values,
        single => vec![single],
    };
    let parse = |(at, value)| Entry::parse(value).map_err(|why| format!("entry {at}: {why}"));
    let entries: Vec<_> = (1..).zip(values).map(parse).collect::<Result<_, _>>()?;
    if is_as_rendered(bytes, &entries) && !entries.is_sorted_by_key(|entry| &entry.version) {
        return Err("its versions are out of order".into());
    }
    Ok(oldest_first(entries))
}

/// Whether `bytes` are what a power cut leaves of a manifest that ckpt wrote: it ends early, or has zeros in it.
pub fn is_torn(bytes: &[u8]) -> bool {
    let is_cut = b"[\n{".starts_with(&bytes[..bytes.len().min(3)])
        && !bytes.trim_ascii_end().ends_with(b"]");
    (is_cut || bytes.contains(&0)) && parse(bytes).is_err()
}

/// The entries that are still whole in a manifest that cannot be parsed, oldest first.
pub fn salvage(whole: &[u8]) -> Vec<Entry> {
    let (mut entries, mut bytes) = (Vec::<Entry>::new(), whole);
    while let Some(start) = bytes.find_byte(b'{') {
        let mut values = serde_json::Deserializer::from_slice(&bytes[start..]).into_iter();
        entries.extend(values.next().and_then(|value| Entry::parse(value.ok()?).ok()));
        bytes = &bytes[start + values.byte_offset().max(1)..];
    }
    let is_in_order = is_as_rendered(whole, &entries);
    for at in 1..entries.len() {
        if is_in_order && entries[at].version < entries[at - 1].version {
            entries[at].version = entries[at - 1].version.bump(Impact::Patch);
        }
    }
    oldest_first(entries)
}

/// Whether ckpt alone wrote these, so that their order says more than their versions do.
fn is_as_rendered(bytes: &[u8], entries: &[Entry]) -> bool {
    let is_own =
        |it: &Entry| it.snapshot.as_ref().map_or(it.reason.is_some(), |it| it.b3.is_some());
    let copy = |entry: Option<&Entry>| Some(entry?.snapshot.as_ref()?.version.clone());
    let is_reversed = entries.is_sorted_by(|a, b| a.version > b.version)
        && copy(entries.first()).is_none_or(|newest| Some(newest) >= copy(entries.last()));
    bytes.starts_with(b"[\n{") && entries.iter().all(is_own) && !is_reversed
}

fn oldest_first(mut entries: Vec<Entry>) -> Vec<Entry> {
    if entries.first().map(|it| &it.version) > entries.last().map(|it| &it.version) {
        entries.reverse();
    }
    entries.sort_by(|a, b| a.version.cmp(&b.version));
    entries
}

pub fn render(entries: &[Entry]) -> String {
    let lines: Vec<_> = entries.iter().map(|entry| entry.to_json().to_string()).collect();
    format!("[\n{}\n]\n", lines.join(",\n"))
}
