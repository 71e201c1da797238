//! Connecting hosts to ckpt, and disconnecting them.
//!
//! Every edit is first made to a [`Draft`] in memory, so a dry run is the same plan, and a file
//! that several hosts or symlinks lead to is written once.

mod agent;
mod block;
mod draft;
mod edit;
mod instructions;
mod json;
mod part;
mod sharing;
mod switches;
mod toml;

use std::env;

use clap::ValueEnum;
use serde::Serialize;

pub use agent::{Agent, Scope, is_on_path};
pub use draft::Change;
use draft::Draft;
pub use instructions::hidden as hidden_instructions;
use part::Part;
pub use switches::{Switch, switched_off};

use crate::bucket;
use crate::error::{Error, ErrorCode, Report, Result};
use crate::ops::erase::{self, Holds, Place};
use crate::ops::watch;
use crate::project::{Project, root};
use crate::turn::{Access, open, record};
use crate::watcher::Purpose;

pub const PUT_ON_PATH: &str = "put ckpt on PATH: the hooks do nothing until they can find it";

pub struct InitOptions {
    /// Empty for those that are found.
    pub agents: Vec<Agent>,
    pub scope: Scope,
    pub mcp: bool,
    pub share: bool,
    pub dry_run: bool,
    pub remove: bool,
    /// With `remove`, also deletes the buckets and the turn store.
    pub purge: bool,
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
    /// The history that `purge` deleted.
    pub purged: Vec<Place>,
    /// The history that is still there after a removal.
    pub left: Vec<Place>,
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
    let (mut purged, mut left) = (Vec::new(), Vec::new());
    if remove {
        if options.purge {
            purged = erase::erase(project, dry_run)?;
        }
        if scope == Scope::Project {
            // Only what the hooks have started goes with them.
            if !dry_run && watch::purpose(project) == Some(Purpose::Accelerating) {
                watch::stop(project)?;
            }
            left = erase::places(project);
            // A dry run has deleted nothing, and a real one leaves what is not ckpt's.
            if dry_run {
                left.retain(|place| !purged.contains(place));
            } else {
                purged.retain(|place| !left.contains(place));
            }
        }
        disconnect(&mut draft, &agents, &left);
    } else {
        // Before any rule that hides the buckets from git is taken out.
        if scope == Scope::Project && !dry_run {
            match bucket::shield_buckets(project) {
                Err(error) if options.share => return Err(error),
                Err(error) => project.warn(error.to_string()),
                Ok(()) => {}
            }
        }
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
    Ok(Initialised { agents, scope, dry_run, changes, checkpoint, purged, left, next_steps })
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

/// What connects `agent`, beside `others`.
fn parts(draft: &Draft, agent: Agent, others: &[Agent], mcp: bool) -> Vec<(String, Part)> {
    let (scope, top) = (draft.scope, draft.top);
    let server = agent.server(scope, top.root()).filter(|_| mcp);
    let instructions = instructions::place(agent, others, scope, top);
    [agent.hooks(scope), server, instructions, agent.skill(scope)].into_iter().flatten().collect()
}

fn connect(draft: &mut Draft, agents: &[Agent], options: &InitOptions) {
    let (scope, top) = (draft.scope, draft.top);
    for &agent in agents {
        if let Some((hiding, _)) = instructions::hidden(agent, scope, top) {
            draft.remove(&hiding, Part::PLAIN_INSTRUCTIONS);
        }
    }
    // `generic` is found by an `AGENTS.md` alone. Unless it is named, a host with hooks that reads
    // the same file is explanation enough, and must not be asked to snap.
    let skips_generic = options.agents.is_empty()
        && scope == Scope::Project
        && agents.iter().any(|&agent| instructions::is_hooked_reader_of_agents_md(agent, top));
    // Hosts without hooks come last, so a file that both kinds read asks for a snap.
    for &agent in agents.iter().filter(|&&agent| agent != Agent::Generic || !skips_generic) {
        for (path, part) in parts(draft, agent, agents, options.mcp) {
            draft.add(&path, part);
        }
    }
    if scope == Scope::Project {
        sharing::connect(draft, options.share);
    }
}

fn disconnect(draft: &mut Draft, agents: &[Agent], left: &[Place]) {
    let (scope, top) = (draft.scope, draft.top);
    let mut staying = Agent::value_variants().to_vec();
    staying.retain(|agent| {
        !agents.contains(agent)
            && agent.skill(scope).is_some_and(|(skill, _)| top.root().join(skill).exists())
    });
    let place = |path: &str, part: Part| (top.locate(path.as_ref()).ok(), part.name());
    let still_needed: Vec<_> = staying
        .iter()
        .flat_map(|&agent| parts(draft, agent, &staying, false))
        .map(|(path, part)| place(&path, part))
        .collect();
    for &agent in agents {
        // Which file took the instructions depended on the files that there were at the time.
        let usual = agent.instructions(scope, top.root()).map(|(path, _)| path);
        let fallback = instructions::fallback(agent, scope).map(str::to_owned);
        let mut parts = parts(draft, agent, &[], true);
        parts
            .extend(usual.into_iter().chain(fallback).map(|path| (path, Part::PLAIN_INSTRUCTIONS)));
        for (path, part) in parts {
            if !still_needed.contains(&place(&path, part)) {
                draft.remove(&path, part);
            }
        }
    }
    let leaves_files = left.iter().any(|place| place.kind != Holds::Turns);
    if scope == Scope::Project && staying.is_empty() && !leaves_files {
        sharing::disconnect(draft);
    }
}
