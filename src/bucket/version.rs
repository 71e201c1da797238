//! Versions, and what moves a file from one to the next.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::diff::Impact;
use crate::disk::RelPath;
use crate::error::Error;

/// A file's version, such as `v1.2.0`. It parses with or without the `v`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(semver::Version);

impl Version {
    pub(crate) const FIRST: Self = Self(semver::Version::new(1, 0, 0));

    /// Where a number is as high as can be read back, another one rises.
    pub(crate) fn bump(&self, impact: Impact) -> Self {
        let choices = [impact, Impact::Patch, Impact::Minor, Impact::Major];
        let readable = choices.into_iter().map(|it| self.raised(it)).find(Self::is_small);
        readable.unwrap_or_else(|| self.raised(impact))
    }

    /// Far from overflow, however often it is bumped.
    fn is_small(&self) -> bool {
        self.0.major.max(self.0.minor).max(self.0.patch) <= u64::MAX / 2
    }

    fn raised(&self, impact: Impact) -> Self {
        let semver::Version { major, minor, patch, .. } = self.0;
        Self(match impact {
            Impact::Major => semver::Version::new(major + 1, 0, 0),
            Impact::Minor => semver::Version::new(major, minor + 1, 0),
            Impact::Patch => semver::Version::new(major, minor, patch + 1),
        })
    }

    pub(crate) fn impact_since(&self, earlier: &Self) -> Impact {
        match (self.0.major == earlier.0.major, self.0.minor == earlier.0.minor) {
            (false, _) => Impact::Major,
            (true, false) => Impact::Minor,
            (true, true) => Impact::Patch,
        }
    }

    /// The name of `file`'s copy at this version.
    pub(crate) fn copy_name(&self, file: &RelPath) -> String {
        // What follows a dot is not always an extension, and a name has 255 bytes at most.
        match file.extension().filter(|extension| extension.len() <= 200) {
            Some(extension) => format!("{self}.{extension}"),
            None => self.to_string(),
        }
    }

    /// The version that a copy's name starts with.
    pub(crate) fn of_copy(name: &str) -> Option<Self> {
        let end = name.match_indices('.').nth(2).map_or(name.len(), |(at, _)| at);
        name[..end].parse().ok()
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = text.trim();
        let parsed = semver::Version::parse(number.strip_prefix(['v', 'V']).unwrap_or(number));
        let is_plain = |it: &Self| it.is_small() && it.0.pre.is_empty() && it.0.build.is_empty();
        parsed.ok().map(Self).filter(is_plain).ok_or_else(|| {
            Error::usage(format!("`{text}` is not a version such as v1.2.0"))
                .hint("`ckpt history FILE` lists a file's versions")
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("v{}", self.0))
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A state that a file can be compared with or put back to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Revision {
    /// The file does not exist.
    Absent,
    /// The copy of that version.
    Version(Version),
}

impl FromStr for Revision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.eq_ignore_ascii_case("absent") {
            return Ok(Self::Absent);
        }
        text.parse().map(Self::Version)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.pad("absent"),
            Self::Version(version) => version.fmt(f),
        }
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
