//! What changed in terms of definitions, for a reader who pays per token.

mod code;
mod compare;
mod documents;
mod languages;
mod outline;
mod review;

use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::disk::RelPath;
use crate::text;
use outline::Definition;
pub use review::Review;

const MAX_SIZE: usize = 2 << 20;
/// A longer line is a minifier's.
const MAX_LINE: usize = 10_000;
const DEADLINE: Duration = Duration::from_secs(1);

/// What a change means for those who use the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    None,
    Adds,
    Breaks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Added,
    Removed,
    Renamed,
    SignatureChanged,
    BodyChanged,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub name: String,
    /// `function`, `type`, `key`, …
    pub definition: String,
    #[serde(skip)]
    pub severity: Severity,
    /// The old signature, where that changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// The new signature, or the new name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

impl Change {
    fn new(kind: Kind, of: &Definition, severity: Severity) -> Self {
        let (name, definition) = (of.name.clone(), of.kind.clone());
        Self { kind, name, definition, severity, before: None, after: None }
    }
}

/// Why there are only line counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    Unsupported,
    Unparsed,
    TooComplex,
}

impl fmt::Display for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unsupported => "no outline for this kind of file",
            Self::Unparsed => "it does not parse",
            Self::TooComplex => "too large, minified or deeply nested",
        })
    }
}

/// The old and the new content; an absent file is an empty one.
pub fn changes(path: &RelPath, contents: [&[u8]; 2]) -> Result<Vec<Change>, Fallback> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let (language, document) =
        (languages::for_extension(&extension), documents::for_extension(&extension));
    if language.is_none() && document.is_none() {
        return Err(Fallback::Unsupported);
    }
    let is_minified =
        |bytes: &[u8]| bytes.split(|&it| it == b'\n').any(|line| line.len() > MAX_LINE);
    if contents.iter().any(|bytes| bytes.len() > MAX_SIZE || is_minified(bytes)) {
        return Err(Fallback::TooComplex);
    }
    let [old, new] = contents.map(|bytes| {
        text::decode(bytes).map(|it| it.replace("\r\n", "\n")).map_err(|_| Fallback::Unparsed)
    });
    let (old, new) = (old?, new?);
    let [old, new] = match (language, document) {
        (Some(language), _) => language.outlines([&old, &new], Instant::now() + DEADLINE)?,
        (None, Some(outline)) => [outline(&old)?, outline(&new)?],
        (None, None) => return Err(Fallback::Unsupported),
    };
    Ok(compare::compare(&old, &new))
}
