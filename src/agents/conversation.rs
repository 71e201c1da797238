//! Starting a new conversation from the first part of an old one. The old one is only ever read.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::Serialize;
use serde_json::Value;

use crate::disk::{Dir, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::hosts::{self, Conversations, Host, Resumption};
use crate::project::Project;
use crate::sys;
use crate::text::shell_word;
use crate::tree::Id;
use crate::turn::{Access, Bookmark, Turn, TurnRef, open};

/// Where the transcript at `path` ends now. One that does not exist yet ends at its start.
pub fn bookmark(path: &Path) -> Option<Bookmark> {
    let mut hasher = blake3::Hasher::new();
    match path.metadata() {
        Ok(found) if found.is_file() => drop(hasher.update_reader(File::open(path).ok()?).ok()?),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        _ => return None,
    }
    Some(Bookmark {
        path: path.to_str()?.to_owned(),
        length: hasher.count(),
        id: hasher.finalize().into(),
    })
}

#[derive(Serialize)]
pub struct Conversation {
    /// None where there is nothing to resume, and the host simply starts afresh.
    pub id: Option<String>,
    /// The host's command.
    pub resume: String,
}

/// A conversation that has been checked and cut, and is not written yet.
pub struct Cut {
    pub turn: u64,
    host: &'static Host,
    conversations: &'static Conversations,
    id: String,
    /// Where the host keeps the original.
    folder: PathBuf,
    /// Empty if nothing had been said.
    transcript: Vec<u8>,
}

/// The conversation as it was just before `turn`.
pub fn cut(project: &Project, turn: TurnRef) -> Result<Cut> {
    if let TurnRef::Call(number, _) = turn {
        return Err(Error::usage("a conversation goes back to a prompt, not to a call")
            .hint(format!("name turn {number} instead")));
    }
    let Turn { id: number, session, origin, .. } =
        open::existing(project, Access::Rehearse)?.turn(turn)?.clone();
    let session = origin.as_ref().and_then(|origin| origin.session.clone()).unwrap_or(session);
    let refuse = |why: &str| {
        let message =
            format!("cannot go back in turn {number}'s conversation: {why}; nothing was changed");
        let files = project.command(&format!("rewind {number}"));
        Error::new(ErrorCode::NoConversation, message)
            .hint(format!("`{files}` takes back the files alone"))
    };
    let origin = origin.ok_or_else(|| refuse("no host's hook began it"))?;
    let host = hosts::named(&origin.host);
    let conversations = host.and_then(|host| host.hooks.as_ref()?.conversations.as_ref());
    let (Some(host), Some(conversations), Some(bookmark)) = (host, conversations, origin.bookmark)
    else {
        return Err(refuse(&format!("{} gave no transcript", origin.host)));
    };
    let path = &where_now(Path::new(&bookmark.path));
    let mut bytes = Vec::new();
    if bookmark.length > 0 {
        let read =
            File::open(path).and_then(|file| file.take(bookmark.length).read_to_end(&mut bytes));
        read.map_err(|error| refuse(&format!("cannot read {}: {error}", bookmark.path)))?;
    }
    if Id::of(&bytes) != bookmark.id {
        return Err(refuse(&format!("{} no longer starts as it did then", bookmark.path)));
    }
    // The host may have been half-way through a line.
    bytes.truncate(bytes.rfind_byte(b'\n').map_or(0, |end| end + 1));
    let rows: Option<Vec<Value>> =
        bytes.lines().map(|line| serde_json::from_slice(line).ok()).collect();
    let has_messages = rows.and_then(|rows| match rows.is_empty() {
        true => Some(false),
        false => (conversations.has_messages)(&session, &rows),
    });
    let has_messages = has_messages
        .ok_or_else(|| refuse(&format!("{} is in an unknown format", bookmark.path)))?;

    let id = uuid::Uuid::new_v4().to_string();
    let [old, new] = [&session, &id].map(|id| Value::from(id.as_str()).to_string());
    let transcript = if has_messages { bytes.replace(old, new) } else { Vec::new() };
    let folder = path.parent().unwrap_or(path).to_owned();
    Ok(Cut { turn: number, host, conversations, id, folder, transcript })
}

/// A session that enters a worktree or changes its folder takes its transcript along, to a folder
/// beside the one that it was in. The bookmark's hash tells whether it is the same file.
fn where_now(path: &Path) -> PathBuf {
    let moved = || {
        let (name, folders) = (path.file_name()?, path.parent()?.parent()?.read_dir().ok()?);
        folders.flatten().map(|folder| folder.path().join(name)).find(|moved| moved.is_file())
    };
    if path.exists() { path.to_owned() } else { moved().unwrap_or_else(|| path.to_owned()) }
}

impl Cut {
    /// Writes it where the host will find it: for the project, or for its copy in `elsewhere`.
    pub fn write(self, elsewhere: Option<&Path>) -> Result<Conversation> {
        let Self { host, conversations, id, folder, transcript, .. } = self;
        let word = |path: &Path| shell_word(path.as_os_str().as_encoded_bytes());
        // The PowerShell that comes with Windows has no `&&`.
        let then = if sys::has_unix_shell() { " &&" } else { ";" };
        let start =
            elsewhere.map_or(host.to_string(), |dir| format!("cd {}{then} {host}", word(dir)));
        if transcript.is_empty() {
            return Ok(Conversation { id: None, resume: start });
        }
        let Resumption { file, arguments } = (conversations.resume)(&id, &folder, elsewhere);
        let (folder, name) = (file.parent().unwrap_or(&file), file.file_name().unwrap_or_default());
        let write = || {
            let dir = Dir::open_or_create(folder, 0o700)?;
            Staged::holding(&dir, &transcript, 0o600)?.publish(&dir, name.as_encoded_bytes())?;
            dir.sync()
        };
        write().doing("write the new conversation", folder.display())?;
        Ok(Conversation { id: Some(id), resume: format!("{start} {arguments}") })
    }
}
