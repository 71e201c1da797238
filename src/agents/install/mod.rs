//! Connecting hosts to ckpt, and disconnecting them.
//!
//! Every edit is first made to a [`Draft`] in memory, so a dry run is the same plan, and a file
//! that several hosts or symlinks lead to is written once.

mod block;
mod draft;
mod edit;
mod hooks;
mod instructions;
mod json;
mod own_file;
mod part;
mod sharing;
mod switches;
mod toml;

use std::env;
use std::path::Path;

use serde::Serialize;

pub use draft::Change;
use draft::Draft;
pub use hooks::{Hooked, hooked};
pub use instructions::hidden as hidden_instructions;
use part::Part;
pub use switches::{SwitchedOff, switched_off};

use crate::bucket;
use crate::error::{Error, ErrorCode, Report, Result};
use crate::hosts::{self, GENERIC, Host, Scope};
use crate::ops::erase::{self, Holds, Place};
use crate::ops::watch;
use crate::project::git::Repository;
use crate::project::{Project, root};
use crate::sys;
use crate::turn::{Access, open, record};
use crate::watcher::Purpose;

pub const PUT_ON_PATH: &str = "put ckpt on PATH: the hooks do nothing until they can find it";

pub struct InitOptions {
    /// Empty for those that are found.
    pub agents: Vec<&'static Host>,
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
    pub agents: Vec<&'static Host>,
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

pub fn init(project: &Project, options: &InitOptions) -> Result<Initialised> {
    let &InitOptions { scope, dry_run, remove, .. } = options;
    if scope == Scope::Project && !remove && root::is_too_wide(project.root()) {
        let why = format!("{}: this is not a project's folder", project.root().display());
        return Err(Error::new(ErrorCode::TreeTooLarge, why)
            .hint("run it in a project, or run `ckpt init --global` for all of them"));
    }
    let home = (scope == Scope::User).then(home).transpose()?;
    let top = home.as_ref().unwrap_or(project);
    let agents = match &options.agents[..] {
        [] if remove => hosts::ALL.to_vec(),
        [] => found_or_generic(top, scope),
        named => hosts::ALL.into_iter().filter(|host| named.contains(host)).collect(),
    };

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
        if !project.is_gone() {
            disconnect(&mut draft, &agents, &left);
        }
    } else {
        // Before any rule that hides the buckets from git is taken out.
        if scope == Scope::Project && !dry_run {
            match bucket::shield_buckets(project, options.share) {
                Err(error) if options.share => return Err(error),
                Err(error) => project.warn(error.to_string()),
                Ok(()) => {}
            }
        }
        connect(&mut draft, &agents, options);
    }
    let mut changes = draft.finish(dry_run);
    if let Some(home) = &home {
        let moved = agents.iter().filter_map(|host| moved_settings(host, home.root()));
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
        next_steps.extend(agents.iter().flat_map(|host| host.layout(scope).steps_left));
        next_steps.extend((!is_on_path("ckpt")).then_some(PUT_ON_PATH));
    }
    Ok(Initialised { agents, scope, dry_run, changes, checkpoint, purged, left, next_steps })
}

fn found_or_generic(project: &Project, scope: Scope) -> Vec<&'static Host> {
    let home = env::home_dir();
    // Only hooks are worth adding a host's folders to a project where it has not been used yet.
    let is_installed = |host: &Host| {
        let has_settings = home.as_ref().is_some_and(|home| host.is_used(Scope::User, home));
        host.hooks.is_some() && (has_settings || is_on_path(host.name))
    };
    let all = hosts::ALL.into_iter();
    let found: Vec<_> =
        all.filter(|host| host.is_used(scope, project.root()) || is_installed(host)).collect();
    if found.is_empty() {
        project.warn("no agent host was found; `ckpt init --agent NAME` connects one");
        return vec![&GENERIC];
    }
    found
}

pub fn is_on_path(program: &str) -> bool {
    sys::program_on_path(program.as_ref()).is_some()
}

/// A warning, if a variable sends the host to other user settings than those in `home`.
fn moved_settings(host: &Host, home: &Path) -> Option<String> {
    let (variable, usual) = host.moved_by?;
    (switches::user_folder(host, home) != home.join(usual)).then(|| {
        format!(
            "{variable} is set, so {host} may not read these files; run `ckpt init` in each project"
        )
    })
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

fn skill(host: &Host, scope: Scope) -> Option<(String, Part)> {
    let path = format!("{}/ckpt/SKILL.md", host.layout(scope).skills?);
    Some((path, Part::Skill { hooked: host.hooks.is_some() }))
}

/// What connects `host` beside `others`, apart from its hooks.
fn parts(draft: &Draft, host: &'static Host, others: &[&Host], mcp: bool) -> Vec<(String, Part)> {
    let (scope, top) = (draft.scope, draft.top);
    let mut parts = Vec::new();
    if mcp && let Some(file) = host.layout(scope).servers_file(top.root()) {
        parts.push((file.to_owned(), Part::Server(host.server_format)));
    }
    parts.extend(instructions::place(host, others, scope, top));
    parts.extend(skill(host, scope));
    parts
}

fn connect(draft: &mut Draft, hosts: &[&'static Host], options: &InitOptions) {
    let (scope, top) = (draft.scope, draft.top);
    for host in hosts {
        if let Some((hiding, _)) = instructions::hidden(host, scope, top) {
            draft.remove(hiding, Part::PLAIN_INSTRUCTIONS);
        }
    }
    // `generic` is found by an `AGENTS.md` alone. Unless it is named, a host with hooks that reads
    // the same file is explanation enough, and must not be asked to snap.
    let skips_generic = options.agents.is_empty()
        && scope == Scope::Project
        && hosts.iter().any(|host| instructions::is_hooked_reader_of_agents_md(host, top));
    let can_have_worktrees = Repository::around(top.root()).is_some();
    // `generic` comes last, so a file that it shares with a hooked host asks for a snap.
    for &host in hosts.iter().filter(|&&host| *host != GENERIC || !skips_generic) {
        hooks::connect(draft, host);
        let mut parts = parts(draft, host, hosts, options.mcp);
        if can_have_worktrees {
            parts.extend(hooks::worktree_parts(host, scope));
        }
        for (path, part) in parts {
            draft.add(&path, part);
        }
    }
    if scope == Scope::Project {
        sharing::connect(draft, options.share);
    }
}

fn disconnect(draft: &mut Draft, hosts: &[&'static Host], left: &[Place]) {
    let (scope, top) = (draft.scope, draft.top);
    let mut staying = hosts::ALL.to_vec();
    staying.retain(|host| {
        !hosts.contains(host)
            && skill(host, scope).is_some_and(|(skill, _)| top.root().join(skill).exists())
    });
    let place = |path: &str, part: Part| (top.locate(path.as_ref()).ok(), part.name());
    let still_needed: Vec<_> = staying
        .iter()
        .flat_map(|host| parts(draft, host, &staying, false))
        .map(|(path, part)| place(&path, part))
        .collect();
    for host in hosts {
        let mut parts = [hooks::parts(host, scope), parts(draft, host, &[], true)].concat();
        parts.extend(hooks::worktree_parts(host, scope));
        // Which file took the instructions depended on the files that there were at the time.
        let layout = host.layout(scope);
        let files = layout.instructions.iter().chain(&layout.fallback);
        let files = files.filter(|file| top.root().join(file).is_file());
        parts.extend(files.map(|file| (file.to_string(), Part::PLAIN_INSTRUCTIONS)));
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
