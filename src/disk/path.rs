//! A path that is known to stay below the folder it is applied to.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize, Serializer};

use crate::{sys, text};

const SERVER: &[u8] = b"//";

/// A path inside a project, relative to its root.
///
/// It prints and serialises with `/` between its parts, and `\xNN` for bytes that are not UTF-8.
/// Where a report names something outside the project, the path is absolute. A database in a
/// server goes by its URL.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(Vec<u8>);

impl RelPath {
    pub(crate) const ROOT: Self = Self(Vec::new());

    /// `None` unless every part is a plain name: not empty, `.` or `..`.
    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Option<Self> {
        let bytes = bytes.into();
        bytes.split_str("/").all(Self::is_name).then_some(Self(bytes))
    }

    pub(crate) fn is_name(name: &[u8]) -> bool {
        !matches!(name, b"" | b"." | b"..") && name.find_byteset(sys::NOT_IN_NAMES).is_none()
    }

    pub(crate) fn from_path(relative: &Path) -> Option<Self> {
        relative.components().try_fold(Self::ROOT, |path, part| match part {
            Component::Normal(name) => Some(path.join(<[u8]>::from_os_str(name)?)),
            _ => None,
        })
    }

    /// `path` from the top of the file system that `root` is on. It is absolute, and has no `..`. `None` if it is on
    /// a network share, and `root` is not on that.
    pub(crate) fn from_top(root: &Path, path: &Path) -> Option<Self> {
        Self::from_path(&sys::way_from_top(root.ancestors().last()?, path)?)
    }

    /// This path from the top of the file system, in a form that no path in a project has. Stored
    /// paths never have it, so no record can pass one kind off as the other.
    pub(crate) fn marked_outside(&self) -> Self {
        Self([b"/", &self.0[..]].concat())
    }

    /// How a report names this path from the top of the file system, or this database.
    pub(crate) fn shown_outside(&self) -> String {
        if self.is_server() { self.to_string() } else { self.marked_outside().to_string() }
    }

    /// The path from the top of the file system, if this one is marked as outside.
    pub(crate) fn outside(&self) -> Option<Self> {
        self.0.strip_prefix(b"/").filter(|_| !self.is_server()).map(|rest| Self(rest.to_vec()))
    }

    /// A database in a server lies outside the project too, and in no folder.
    pub(crate) fn of_server(url: &str) -> Self {
        Self([SERVER, url.as_bytes()].concat())
    }

    pub(crate) fn is_server(&self) -> bool {
        self.0.starts_with(SERVER)
    }

    pub(crate) fn is_outside(&self) -> bool {
        self.0.starts_with(b"/")
    }

    /// The same path as the standard library has it.
    pub fn to_path_buf(&self) -> PathBuf {
        sys::spelled_for_others(&self.0).to_path_lossy().into_owned()
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// `name` comes from a folder's listing or from a constant. [`super::Dir`] checks it again.
    pub(crate) fn join(&self, name: impl AsRef<[u8]>) -> Self {
        let separator: &[u8] = if matches!(&self.0[..], b"" | b"/") { b"" } else { b"/" };
        Self([&self.0, separator, name.as_ref()].concat())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split_str("/").filter(|name| !name.is_empty())
    }

    pub(crate) fn name(&self) -> &[u8] {
        self.0.rsplit_once_str("/").map_or(&self.0, |(_, name)| name)
    }

    /// The folder that holds this path. The root is its own parent.
    pub(crate) fn parent(&self) -> Self {
        self.0
            .rfind_byte(b'/')
            .filter(|_| !self.is_server())
            .map_or(Self::ROOT, |slash| self.up_to(slash))
    }

    /// The folders that hold this path, from the root down.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> {
        let root = (!self.is_root() && !self.is_outside()).then_some(Self::ROOT);
        root.into_iter().chain(
            self.0.find_iter("/").filter(|_| !self.is_server()).map(|slash| self.up_to(slash)),
        )
    }

    /// The mark of a path outside stays.
    fn up_to(&self, slash: usize) -> Self {
        Self(self.0[..slash.max(1)].to_vec())
    }

    /// What is left of this path below `folder`, which holds it.
    pub(crate) fn below(&self, folder: &Self) -> &[u8] {
        let rest = self.0.get(folder.0.len()..).unwrap_or_default();
        rest.strip_prefix(b"/").unwrap_or(rest)
    }

    /// Whether this is `folder` or lies below it.
    pub(crate) fn is_within(&self, folder: &Self) -> bool {
        let rest = self.0.strip_prefix(folder.as_bytes());
        folder.is_root() || matches!(rest, Some([] | [b'/', ..]))
    }

    pub(crate) fn is_within_any(&self, tops: &[Self]) -> bool {
        tops.iter().any(|top| self.is_within(top))
    }

    pub(crate) fn with_extension(&self, extension: &str) -> Self {
        let stem = self.0.len() - self.extension().map_or(0, |old| old.len() + 1);
        Self([&self.0[..stem], b".", extension.as_bytes()].concat())
    }

    /// What follows the name's last dot. A dotfile has none.
    pub(crate) fn extension(&self) -> Option<&str> {
        let (stem, extension) = self.name().rsplit_once_str(".")?;
        extension.to_str().ok().filter(|extension| !stem.is_empty() && !extension.is_empty())
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = sys::spelled_for_others(self.0.strip_prefix(SERVER).unwrap_or(&self.0));
        f.pad(&if self.is_root() { ".".to_owned() } else { text::from_bytes(&shown) })
    }
}

impl fmt::Debug for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_bstr().fmt(f)
    }
}

impl Serialize for RelPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A path in a stored collection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct StoredPath(#[serde(with = "exact")] pub RelPath);

/// For `#[serde(with)]` in stored records: keeps every byte, and checks the path on the way in.
pub(crate) mod exact {
    use bstr::{ByteSlice, ByteVec};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use super::RelPath;

    pub fn serialize<S: Serializer>(path: &RelPath, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&path.0.escape_bytes())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RelPath, D::Error> {
        let text = String::deserialize(deserializer)?;
        RelPath::new(Vec::unescape_bytes(&text))
            .ok_or_else(|| D::Error::custom(format!("{text} is not a path inside the project")))
    }
}
