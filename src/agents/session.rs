//! Which session a command acts for.

use crate::hosts::{self, Host, Shell};
use crate::project::Project;
use crate::project::privacy::Audience;
use crate::sys::text_variable;
use crate::turn::{Access, CallState, Transaction};

/// Has `project` act for the agent whose shell has started this process, if any has.
pub fn inherit(project: &mut Project) {
    project.session = inherited(project);
    let is_marked = |(_, sign): (_, &Shell)| matches!(sign, Shell::Marked(name) if text_variable(name).is_some());
    if project.session.is_some() || signs().any(is_marked) {
        project.audience = Audience::Shell { session: project.session.clone() };
    }
}

fn signs() -> impl Iterator<Item = (&'static Host, &'static Shell)> {
    hosts::with_hooks().flat_map(|(host, hooks)| hooks.shell.iter().map(move |sign| (host, sign)))
}

fn inherited(project: &Project) -> Option<String> {
    let session_from = |(host, sign): (&Host, &Shell)| match sign {
        Shell::Session(name) => text_variable(name),
        Shell::Marked(name) => text_variable(name).and_then(|_| running_ckpt(project, host)),
    };
    text_variable("CKPT_SESSION").or_else(|| signs().find_map(session_from))
}

/// A host that does not tell its shell the session has told the hook, just before the command. So
/// this process belongs to the newest of that host's running calls that names ckpt.
fn running_ckpt(project: &Project, host: &Host) -> Option<String> {
    let store = Transaction::open(project, Access::Rehearse).ok()??;
    let running = store.timeline.live_calls().filter(|call| call.state == CallState::Running);
    let sessions = running.filter(|call| call.detail.contains("ckpt")).filter_map(|call| {
        let turn = store.timeline.turns.get(&call.turn)?;
        (turn.origin.as_ref()?.host == host.name).then_some((call.began, &turn.session))
    });
    sessions.max().map(|(_, session)| session.clone())
}
