//! Connecting hosts to ckpt, and disconnecting them.
//!
//! Every edit is first made to a [`Draft`] in memory, so a dry run is the same plan, and a file
//! that several hosts or symlinks lead to is written once.

mod agent;
mod block;
mod draft;
mod edit;
mod json;
mod part;
mod toml;

use std::env;

use clap::ValueEnum;
use serde::Serialize;

pub use agent::{Agent, Scope, is_on_path};
pub use draft::Change;
use draft::Draft;
use part::Part;

use crate::error::{Error, ErrorCode, Report, Result};
use crate::project::{Project, gitignore, root};
use crate::turn::{Access, open, record};

pub const PUT_ON_PATH: &str = "put ckpt on PATH: the hooks do nothing until they can find it";

pub struct InitOptions {
    /// Empty for those that are found.
    pub agents: Vec<Agent>,
    pub scope: Scope,
    pub mcp: bool,
    pub share: bool,
    pub dry_run: bool,
    pub remove: bool,
}

#[derive(Serialize)]
pub struct Initialised {
    pub agents: Vec<Agent>,
    pub scope: Scope,
    pub dry_run: bool,
    #[serde(flatten)]
    pub changes: Report<Change>,
    /// Whether this run took the project's first checkpoint.
    pub checkpoint: bool,
    /// What is left for the user.
    pub next_steps: Vec<&'static str>,
}

/// How many of a host's events reach ckpt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hooked {
    None,
    Some,
    All,
}

pub fn init(project: &Project, options: &InitOptions) -> Result<Initialised> {
    let &InitOptions { scope, dry_run, remove, .. } = options;
    if scope == Scope::Project && !remove && root::is_too_wide(project.root()) {
        let why = format!("{}: this is not a project's folder", project.root().display());
        return Err(Error::new(ErrorCode::TreeTooLarge, why)
            .hint("run it in a project, or run `ckpt init --global` for all of them"));
    }
    let home = (scope == Scope::User).then(home).transpose()?;
    let top = home.as_ref().unwrap_or(project);
    let mut agents = match &options.agents[..] {
        [] if remove => Agent::value_variants().to_vec(),
        [] => found_or_generic(top, scope),
        named => named.to_vec(),
    };
    agents.sort();
    agents.dedup();

    let mut draft = Draft::new(top, scope);
    if remove {
        disconnect(&mut draft, &agents);
    } else {
        connect(&mut draft, &agents, options);
    }
    let mut changes = draft.finish(dry_run);
    if let Some(home) = &home {
        let moved = agents.iter().filter_map(|agent| agent.moved_settings(home.root()));
        moved.chain(home.take_warnings()).for_each(|warning| project.warn(warning));
    }

    let mut checkpoint = false;
    if scope == Scope::Project && !remove && !dry_run {
        match take_first_checkpoint(project) {
            Ok(taken) => checkpoint = taken,
            Err(error) => changes.errors.push(error),
        }
    }
    let mut next_steps = Vec::new();
    if !remove {
        next_steps.extend(agents.iter().flat_map(|agent| agent.steps_left(scope)));
        next_steps.extend((!is_on_path("ckpt")).then_some(PUT_ON_PATH));
    }
    Ok(Initialised { agents, scope, dry_run, changes, checkpoint, next_steps })
}

fn found_or_generic(project: &Project, scope: Scope) -> Vec<Agent> {
    let home = env::home_dir();
    // An editor that is merely installed is no reason to add its folders to a project.
    let is_installed = |agent: Agent| {
        agent.host().is_some_and(|host| {
            is_on_path(host.name())
                || home.as_ref().is_some_and(|home| agent.is_used(Scope::User, home))
        })
    };
    let all = Agent::value_variants().iter().copied();
    let found: Vec<_> =
        all.filter(|&it| it.is_used(scope, project.root()) || is_installed(it)).collect();
    if found.is_empty() {
        project.warn("no agent host was found; `ckpt init --agent NAME` connects one");
        return vec![Agent::Generic];
    }
    found
}

fn take_first_checkpoint(project: &Project) -> Result<bool> {
    let mut store = open::or_create(project, Access::Write)?;
    let is_first = store.timeline.head.checkpoint.is_none();
    if is_first {
        record::capture(&mut store)?;
        store.commit()?;
    }
    Ok(is_first)
}

/// The home folder, as the top that the user's settings must stay below.
pub fn home() -> Result<Project> {
    Project::open(env::home_dir().ok_or_else(|| {
        Error::new(ErrorCode::Io, "there is no home folder").hint("set HOME, then run it again")
    })?)
}

pub fn hooked(agent: Agent, scope: Scope, top: &Project) -> Result<Hooked> {
    let Some((path, part)) = agent.hooks(scope) else { return Ok(Hooked::None) };
    // A host follows a symlink wherever it leads, so this does too.
    let text = top.config_text(&path)?;
    if text.is_empty() {
        return Ok(Hooked::None);
    }
    let unusable = |cause| crate::project::settings::invalid(&path, cause);
    Ok(if part.is_in(&text).map_err(unusable)? {
        Hooked::All
    } else if part.remove(&text).map_err(unusable)?.as_ref() == Some(&text) {
        Hooked::None
    } else {
        Hooked::Some
    })
}

fn parts(draft: &Draft, agent: Agent, mcp: bool) -> impl Iterator<Item = (String, Part)> + use<> {
    let (scope, top) = (draft.scope, draft.top.root());
    let server = agent.server(scope, top).filter(|_| mcp);
    [agent.hooks(scope), server, agent.instructions(scope, top), agent.skill(scope)]
        .into_iter()
        .flatten()
}

fn connect(draft: &mut Draft, agents: &[Agent], options: &InitOptions) {
    for &agent in agents {
        parts(draft, agent, options.mcp).for_each(|(path, part)| draft.add(&path, part));
    }
    if draft.scope == Scope::Project && !options.share {
        draft.add(gitignore::FILE, Part::IgnoreRule);
    }
}

fn disconnect(draft: &mut Draft, agents: &[Agent]) {
    let (scope, top) = (draft.scope, draft.top);
    let is_connected = |agent: &&Agent| {
        agent.skill(scope).is_some_and(|(skill, _)| top.root().join(skill).exists())
    };
    let staying = Agent::value_variants().iter().filter(|it| !agents.contains(it));
    let place = |path: &str, part: Part| (top.locate(path.as_ref()).ok(), part.name());
    let still_needed: Vec<_> = staying
        .filter(is_connected)
        .flat_map(|&agent| parts(draft, agent, false))
        .map(|(path, part)| place(&path, part))
        .collect();
    for &agent in agents {
        for (path, part) in parts(draft, agent, true) {
            if !still_needed.contains(&place(&path, part)) {
                draft.remove(&path, part);
            }
        }
    }
    if scope == Scope::Project && still_needed.is_empty() {
        draft.remove(gitignore::FILE, Part::IgnoreRule);
    }
}
