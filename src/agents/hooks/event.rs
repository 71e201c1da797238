//! What hosts report, in ckpt's own terms.

use std::path::PathBuf;

use serde_json::Value;

pub struct Event {
    pub session: String,
    /// What the tool's relative paths start from.
    pub cwd: Option<PathBuf>,
    /// What tells this event from others of its kind in the session, if the host gives anything.
    pub id: Option<String>,
    pub kind: Kind,
}

pub enum Kind {
    Prompt {
        text: String,
        transcript: Option<PathBuf>,
    },
    /// Only of a tool that can write. `paths` are those that it is known to edit.
    BeforeTool {
        call: String,
        paths: Vec<PathBuf>,
    },
    AfterTool {
        call: String,
    },
    Stop,
    SessionEnd,
    /// The session is a subagent's, and its work belongs to the turn of `parent`.
    Subagent {
        parent: String,
    },
}

/// `Ok(None)` is an event that needs nothing done. An error is the field that is missing.
pub type Parsed = Result<Option<Event>, &'static str>;

/// The first of the fields `names` that holds any text.
pub fn text<'a>(object: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| object[name].as_str().filter(|text| !text.is_empty()))
}

pub fn owned<T: for<'a> From<&'a str>>(object: &Value, names: &[&str]) -> Option<T> {
    text(object, names).map(T::from)
}

impl Kind {
    pub fn prompt(payload: &Value) -> Self {
        let text = owned(payload, &["prompt"]).unwrap_or_default();
        Self::Prompt { text, transcript: owned(payload, &["transcript_path"]) }
    }
}

impl Event {
    /// From the fields that Claude Code introduced, and other hosts took over.
    pub fn from_common_fields(payload: &Value, id: Option<String>, kind: Kind) -> Parsed {
        let session = owned(payload, &["session_id"]).ok_or("session_id")?;
        Ok(Some(Self { session, cwd: owned(payload, &["cwd"]), id, kind }))
    }
}
