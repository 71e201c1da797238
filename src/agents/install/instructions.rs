//! Which file takes ckpt's instructions, so that no new file hides the project's own.
//!
//! Claude Code reads `AGENTS.md` only where there is no `CLAUDE.md`, and OpenCode reads `CLAUDE.md`
//! only where there is no `AGENTS.md`. So each gets the block in the file that it reads today.

use super::agent::{Agent, Scope};
use super::part::{self, Part};
use crate::project::{Project, root};

const CLAUDE: &str = "CLAUDE.md";
const AGENTS: &str = "AGENTS.md";

/// The file that `agent` reads as long as its usual one does not exist.
pub fn fallback(agent: Agent, scope: Scope) -> Option<&'static str> {
    match (agent, scope) {
        (Agent::Claude, Scope::Project) => Some(AGENTS),
        (Agent::Opencode, Scope::Project) => Some(CLAUDE),
        (Agent::Opencode, Scope::User) => Some(".claude/CLAUDE.md"),
        _ => None,
    }
}

/// The fallback, if the user's instructions are there and not in the usual file.
fn relied_on(agent: Agent, scope: Scope, top: &Project) -> Option<&'static str> {
    let (usual, _) = agent.instructions(scope, top.root())?;
    let has = |name: &str| {
        let is_above = || root::upward(top.root()).skip(1).any(|up| up.join(name).is_file());
        is_the_users(top, name) || scope == Scope::Project && is_above()
    };
    let has_usual = has(&usual) || agent == Agent::Claude && has(".claude/CLAUDE.md");
    fallback(agent, scope).filter(|fallback| !has_usual && has(fallback))
}

/// Whether the file exists, and is more than what `init` made.
fn is_the_users(top: &Project, name: &str) -> bool {
    top.root().join(name).exists()
        && !top.config_text(name).is_ok_and(|text| part::is_only_instructions(&text))
}

/// The file that `init` once made for `agent`, and the user's own that it now hides.
pub fn hidden(agent: Agent, scope: Scope, top: &Project) -> Option<(String, &'static str)> {
    let (usual, _) = agent.instructions(scope, top.root())?;
    let hidden = relied_on(agent, scope, top)?;
    top.config_text(&usual)
        .is_ok_and(|text| !text.is_empty() && !text.contains(hidden))
        .then_some((usual, hidden))
}

pub fn is_hooked_reader_of_agents_md(agent: Agent, project: &Project) -> bool {
    let target = |name: &str| project.locate(&project.root().join(name)).ok();
    match agent {
        Agent::Codex | Agent::Opencode => true,
        Agent::Claude => {
            relied_on(agent, Scope::Project, project).is_some()
                || target(CLAUDE) == target(AGENTS)
                || project.config_text(CLAUDE).is_ok_and(|text| text.contains("@AGENTS.md"))
        }
        _ => false,
    }
}

/// Where the instructions for `agent` go, when it is connected together with `others`.
pub fn place(
    agent: Agent,
    others: &[Agent],
    scope: Scope,
    top: &Project,
) -> Option<(String, Part)> {
    let (usual, heading) = agent.instructions(scope, top.root())?;
    let hooked = agent.host().is_some();
    let block = |points_to_claude| Part::Instructions { heading, hooked, points_to_claude };
    if let Some(fallback) = relied_on(agent, scope, top) {
        return Some((fallback.to_owned(), block(false)));
    }
    if usual != AGENTS || relied_on(Agent::Opencode, scope, top).is_none() {
        return Some((usual, block(false)));
    }
    // This host reads only `AGENTS.md`, and a new one would hide `CLAUDE.md` from OpenCode. With
    // hooks it can do without; otherwise the new file says where the instructions are.
    if hooked && others.contains(&Agent::Opencode) { None } else { Some((usual, block(true))) }
}
