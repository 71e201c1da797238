//! The difference between two states of one file, as lines or as definitions.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::impact::Impact;
use super::lines;
use super::semantic::{self, Fallback, Neighbours, Review};
use super::unified::{self, Unified};
use crate::disk::{Dir, RelPath};
use crate::project::privacy::Privacy;
use crate::text;

/// Larger files are compared, but not line by line.
pub(crate) const MAX_TEXT_SIZE: u64 = 64 << 20;

/// What a comparison shows, beside the numbers of lines.
#[derive(Clone, Copy)]
pub(crate) enum Detail<'a> {
    Lines { context: usize },
    Definitions(Neighbours<'a>),
}

impl<'a> Detail<'a> {
    /// `root` is the project's. A semantic diff reads a package's re-exports there.
    pub(crate) fn new(context: usize, semantic: bool, root: &'a Dir) -> Self {
        if semantic { Self::Definitions(Neighbours(root)) } else { context.into() }
    }
}

impl From<usize> for Detail<'_> {
    fn from(context: usize) -> Self {
        Self::Lines { context }
    }
}

/// One side of a comparison. An absent file has none.
pub(crate) struct Side {
    pub content: Content,
    pub mode: u32,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Content {
    Bytes(Vec<u8>),
    Large { size: u64, hash: blake3::Hash },
}

impl Side {
    fn text_or_empty(side: Option<&Self>) -> Option<&[u8]> {
        match side.map(|side| &side.content) {
            None => Some(b""),
            Some(Content::Bytes(bytes)) if lines::is_text(bytes) => Some(bytes),
            _ => None,
        }
    }

    fn size(&self) -> u64 {
        match &self.content {
            Content::Bytes(bytes) => bytes.len() as u64,
            Content::Large { size, .. } => *size,
        }
    }
}

/// How a path changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It did not exist before.
    Added,
    /// Its content or its permissions changed.
    Modified,
    /// It no longer exists.
    Deleted,
}

impl ChangeKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Deleted => "deleted",
            Self::Modified => "modified",
        }
    }
}

/// The difference in one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileDiff {
    /// The file.
    pub path: RelPath,
    /// How it changed.
    pub kind: ChangeKind,
    /// It cannot be shown as lines, so `patch` is one line that says what happened.
    pub binary: bool,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
    /// A unified diff that `patch -p1` and `git apply` accept.
    pub patch: Vec<u8>,
    /// It is `.env`, one of its kin or an ignored file, and was not asked for by name. So `patch` is
    /// one line that names it.
    pub withheld: bool,
    /// It is data, a repository or no file at all, and `patch` only says what happened.
    pub(crate) is_opaque: bool,
    /// In a semantic diff, this takes the place of `patch`.
    pub(crate) review: Option<Review>,
}

impl FileDiff {
    /// `None` if the two are the same.
    pub(crate) fn between(
        path: &RelPath,
        old: Option<&Side>,
        new: Option<&Side>,
        detail: Detail,
    ) -> Option<Self> {
        let neighbours = match detail {
            Detail::Lines { context } => return Self::of_lines(path, old, new, context),
            Detail::Definitions(neighbours) => neighbours,
        };
        let counts = Self::of_lines(path, old, new, 0)?;
        Some(counts.reviewed(match [old, new].map(Side::text_or_empty) {
            [Some(old), Some(new)] => semantic::changes(path, [old, new], neighbours).into(),
            _ => Err(Fallback::Unsupported).into(),
        }))
    }

    pub(crate) fn censored(self, privacy: &Privacy) -> Self {
        if privacy.withholds(&self.path) { self.without_content() } else { self }
    }

    pub(crate) fn without_content(self) -> Self {
        let Self { path, kind, added, removed, .. } = &self;
        if added + removed == 0 {
            return self;
        }
        let line = format!("Private {path} was {} (+{added} -{removed} lines)", kind.name());
        let withheld =
            Self { patch: Self::one_line(path, *kind, &line).patch, withheld: true, ..self };
        match withheld.review {
            Some(_) => withheld.reviewed(Err(Fallback::Private).into()),
            None => withheld,
        }
    }

    fn reviewed(self, review: Review) -> Self {
        Self { patch: Vec::new(), review: Some(review), ..self }
    }

    /// What a semantic diff suggests.
    pub(crate) fn impact(&self) -> Impact {
        self.review.as_ref().map(Review::impact).unwrap_or_default()
    }

    /// For the log: the definitions that changed, or else the numbers of lines.
    pub(crate) fn summary(&self) -> String {
        let verb = match self.kind {
            ChangeKind::Added => "Created",
            ChangeKind::Modified => "Edited",
            ChangeKind::Deleted => "Deleted",
        };
        match self.review.as_ref().and_then(Review::summary) {
            Some(definitions) => format!("{verb}: {definitions}"),
            None if self.binary => verb.to_owned(),
            None => format!("{verb}: +{} -{} lines", self.added, self.removed),
        }
    }

    fn of_lines(
        path: &RelPath,
        old: Option<&Side>,
        new: Option<&Side>,
        context: usize,
    ) -> Option<Self> {
        let (kind, same_content) = match (old, new) {
            (None, None) => return None,
            (None, Some(_)) => (ChangeKind::Added, false),
            (Some(_), None) => (ChangeKind::Deleted, false),
            (Some(old), Some(new)) => (ChangeKind::Modified, old.content == new.content),
        };
        let modes = [old, new].map(|side| side.map(|side| side.mode));
        let texts = [old, new].map(Side::text_or_empty);
        let with_hunks = |texts: [&[u8]; 2]| {
            let Unified { patch, added, removed } = unified::diff(path, modes, texts, context);
            Self {
                path: path.clone(),
                kind,
                binary: false,
                added,
                removed,
                patch,
                withheld: false,
                is_opaque: false,
                review: None,
            }
        };
        match texts {
            _ if same_content && modes[0] == modes[1] => None,
            // Git knows only whether a file may be run, and refuses a patch that says nothing else.
            _ if same_content
                && let [Some(old), Some(new)] = modes
                && (old ^ new) & 0o100 == 0 =>
            {
                let line = format!("The mode of {path} went from {old:o} to {new:o}");
                Some(Self { binary: false, ..Self::one_line(path, kind, &line) })
            }
            _ if same_content => Some(with_hunks([b"", b""])),
            [Some(old), Some(new)] => Some(with_hunks([old, new])),
            _ => {
                let [old, new] =
                    [old, new].map(|side| side.map_or("absent".into(), |it| text::size(it.size())));
                // `git apply` takes a line that ends in "differ" for part of the file before it.
                let line = format!("Binary files a/{path} and b/{path} differ ({old} -> {new})");
                Some(Self::one_line(path, kind, &line))
            }
        }
    }

    /// A change that has no lines to show. Patch programs pass over it.
    fn one_line(path: &RelPath, kind: ChangeKind, line: &str) -> Self {
        let patch = format!("{}\n", text::printable(line)).into_bytes();
        Self {
            path: path.clone(),
            kind,
            binary: true,
            added: 0,
            removed: 0,
            patch,
            withheld: false,
            is_opaque: false,
            review: None,
        }
    }

    /// A change to something that is not a file with content.
    pub(crate) fn opaque(path: &RelPath, kind: ChangeKind, line: &str, detail: Detail) -> Self {
        let diff = Self { is_opaque: true, ..Self::one_line(path, kind, line) };
        match detail {
            Detail::Lines { .. } => diff,
            Detail::Definitions(_) => diff.reviewed(Err(Fallback::Unsupported).into()),
        }
    }
}

impl Serialize for FileDiff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("path", &self.path)?;
        map.serialize_entry("kind", &self.kind)?;
        map.serialize_entry("binary", &self.binary)?;
        map.serialize_entry("added", &self.added)?;
        map.serialize_entry("removed", &self.removed)?;
        if self.withheld {
            map.serialize_entry("withheld", &true)?;
        }
        if !self.patch.is_empty() {
            let (key, value) = text::json_field("patch", &self.patch);
            map.serialize_entry(&key, &value)?;
        }
        if let Some(review) = &self.review {
            map.serialize_entry("impact", &review.impact())?;
            map.serialize_entry("changes", &review.changes)?;
            if let Some(fallback) = review.fallback {
                map.serialize_entry("note", &fallback.to_string())?;
            }
        }
        map.end()
    }
}
