//! What happened to one definition.

use serde::Serialize;

use super::outline::Definition;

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
    pub(super) fn new(kind: Kind, of: &Definition, severity: Severity) -> Self {
        let (name, definition) = (of.name.clone(), of.kind.clone());
        Self { kind, name, definition, severity, before: None, after: None }
    }

    /// `Session`, of `Session.login`.
    pub(super) fn outermost(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(outer, _)| outer)
    }
}
