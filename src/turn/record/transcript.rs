//! What a host's transcript says of a call. No hook fires when the user denies or interrupts one.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;
use chrono::DateTime;
use serde_json::Value;

use crate::turn::model::{Call, CallKind};

/// Times are nanoseconds since the epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Testimony {
    pub started: Option<i64>,
    pub ended: Option<i64>,
    pub is_denied: bool,
}

/// A transcript that cannot be read says nothing.
pub fn consult(call: &Call) -> Testimony {
    let read = || {
        let witness = call.witness.as_ref()?;
        // Opening a pipe would wait for ever.
        let path = Some(Path::new(&witness.path)).filter(|path| path.is_file())?;
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(witness.offset)).ok()?;
        let is_edit = call.kind == CallKind::Edit || !call.paths.is_empty();
        Some(testimony(BufReader::new(file), &witness.id, is_edit))
    };
    read().unwrap_or_default()
}

/// `rows` are the lines of JSON that the host has written since it announced the call `id`.
pub fn testimony(rows: impl BufRead, id: &str, is_edit: bool) -> Testimony {
    let (mut said, mut has_seen_output) = (Testimony::default(), false);
    for line in rows.split(b'\n').map_while(Result::ok) {
        // Most rows are about something else, and some are huge.
        if ![id, "turn_aborted", "_call_output"].iter().any(|sign| line.contains_str(sign)) {
            continue;
        }
        let Ok(row) = serde_json::from_slice::<Value>(&line) else { continue };
        let (time, payload) = (nanoseconds(&row["timestamp"]), &row["payload"]);
        let mut parts = row["message"]["content"].as_array().into_iter().flatten();
        match payload["type"].as_str().or(row["type"].as_str()).unwrap_or_default() {
            "call-started" if row["toolUseId"] == id => said.started = time,
            "declined-call" if row["call"]["id"] == id => said.is_denied = true,
            "user" if parts.any(|part| part["tool_use_id"] == id) => {
                (said.ended, said.is_denied) = (time, row["toolDenialBeforeRun"] == true);
            }
            "item_completed" if payload["item"]["id"] == id => {
                let completed = payload["completed_at_ms"].as_i64();
                said.ended = completed.and_then(|millis| millis.checked_mul(1_000_000)).or(time);
                said.is_denied = payload["item"]["status"] == "declined";
            }
            // A command runs on after this. An edit is over, or never ran.
            "turn_aborted" if is_edit => said.ended = time,
            // A call that another hook has vetoed leaves only this, which names no call.
            "function_call_output" | "custom_tool_call_output" if !has_seen_output => {
                has_seen_output = true;
                if line.contains_str("blocked by PreToolUse hook") {
                    said.ended = time;
                }
            }
            _ => {}
        }
        if said.is_denied || said.ended.is_some() {
            break;
        }
    }
    said
}

fn nanoseconds(timestamp: &Value) -> Option<i64> {
    DateTime::parse_from_rfc3339(timestamp.as_str()?).ok()?.timestamp_nanos_opt()
}
