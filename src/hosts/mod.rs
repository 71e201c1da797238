//! The agent hosts. Each has a file that says where it keeps what, reads its events and its transcripts,
//! and words the replies to it. To add a host, write such a file and list it in [`ALL`].

mod claude;
mod cline;
mod codex;
mod copilot;
mod cursor;
mod event;
mod gemini;
mod host;
mod opencode;
pub mod patch;
mod payload;
mod transcript;
mod unhooked;

pub use event::{Event, Kind, Reply, Task, Then, ToolCall, Transcript};
pub use host::{
    Conversations, Hooks, Host, Layout, Moment, Resumption, Scope, ServerFormat, Settings, Setup,
    Shell, Switch,
};
pub use transcript::{Inquiry, Testimony};
pub use unhooked::GENERIC;

use crate::error::{Error, Result};

/// In the order in which they are listed to the user.
pub const ALL: [&Host; 9] = [
    &claude::HOST,
    &codex::HOST,
    &gemini::HOST,
    &opencode::HOST,
    &cursor::HOST,
    &copilot::HOST,
    &unhooked::WINDSURF,
    &cline::HOST,
    &GENERIC,
];

pub fn named(name: &str) -> Option<&'static Host> {
    ALL.into_iter().find(|host| host.name.eq_ignore_ascii_case(name))
}

pub fn with_hooks() -> impl Iterator<Item = (&'static Host, &'static Hooks)> {
    ALL.into_iter().filter_map(|host| Some((host, host.hooks.as_ref()?)))
}

/// An event, and the host that has really sent it.
pub struct Delivery {
    pub host: &'static Host,
    pub hooks: &'static Hooks,
    pub event: Event,
}

/// Reads what the hook that was installed for the host `name` is given. `None` if the event needs
/// nothing done.
pub fn read(name: &str, payload: &[u8]) -> Result<Option<Delivery>> {
    let fields = payload::fields(payload)
        .map_err(|error| Error::usage(format!("the event cannot be read: {error}")))?;
    let guest = with_hooks().find(|(_, hooks)| {
        hooks.also_runs.as_ref().is_some_and(|guest| guest.of == name && (guest.has_sent)(&fields))
    });
    let (host, hooks) = guest
        .or_else(|| with_hooks().find(|(host, _)| host.name == name))
        .ok_or_else(|| Error::usage(format!("{name} has no hooks")))?;
    let event = (hooks.parse)(&fields)
        .map_err(|field| Error::usage(format!("the event has no `{field}`")))?;
    Ok(event.map(|event| Delivery { host, hooks, event }))
}
