//! Writing an earlier state of the project somewhere else.

use std::path::Path;

use serde::Serialize;

use super::apply::sweep_beside;
use super::execute::warn_of_torn;
use super::report::LeftAlone;
use crate::clock;
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::guard::Skip;
use crate::project::{Project, root};
use crate::tree::{self, Delta, Overlay, State};
use crate::turn::query::{Moment, checkpoint_at, warn_of_undated};
use crate::turn::record::not_protected;
use crate::turn::store::{NAME, Reader};

/// Marks a copy until it is whole, and lets the same fork go on there.
const UNFINISHED: &str = ".ckpt-unfinished-fork-";

/// The outcome of a fork.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Forked {
    /// The turn that the copy comes just before.
    pub turn: u64,
    /// How many files and symlinks were written.
    pub written: usize,
    /// What the checkpoint does not hold, other than what is ignored.
    pub unprotected: Vec<LeftAlone>,
    /// Those paths, and what failed.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

impl Forked {
    fn leave_out(&mut self, path: RelPath, why: Skip) {
        self.errors.push(not_protected(&path, why));
        self.unprotected.push(LeftAlone::new(path, why));
    }
}

pub fn require_outside(project: &Project, folder: &Path) -> Result<()> {
    match project.locate(folder) {
        Err(error) if error.code() == ErrorCode::OutsideRoot => Ok(()),
        _ => Err(refusal(folder, "it is inside the project")),
    }
}

fn refusal(folder: &Path, why: &str) -> Error {
    Error::new(ErrorCode::Blocked, format!("{}: cannot fork there: {why}", folder.display()))
        .hint("name a new folder, such as ../attempt-2")
}

/// Writes the project as it was at `moment` into `folder`, which lies outside it.
pub fn fork(store: &Reader, moment: Moment, folder: &Path, dry_run: bool) -> Result<Forked> {
    let (shown, destination) = (folder.display(), store.project.absolute(folder));
    let source = checkpoint_at(store, moment)?;
    warn_of_undated(store, moment, &[RelPath::ROOT])?;
    let marker = format!("{UNFINISHED}{:.16}", blake3::Hash::from(source.tree.0).to_hex());
    let is_empty =
        destination.read_dir().map_or(!destination.exists(), |mut names| names.next().is_none());
    if !is_empty && !destination.join(&marker).exists() {
        return Err(refusal(folder, "it is not an empty folder"));
    }
    let mut forked = Forked {
        turn: next_turn(store, moment)?,
        written: 0,
        unprotected: Vec::new(),
        errors: Vec::new(),
    };

    for name in store.objects.servers(source).unwrap_or_default().keys() {
        store.project.warn(format!(
            "{name} is not copied; `ckpt show URL` with the same moment prints its dump"
        ));
    }
    let then = store.objects.view(source);
    let mut wanted = Overlay::new();
    for Delta { path, after, .. } in
        store.objects.diff(None, source, &RelPath::ROOT).doing("read it", NAME)?
    {
        if after.skip() == Some(Skip::Database)
            && then.state(&path).doing("read it", NAME)?.is_folder()
        {
            let parts = then.all_in(&path).doing("read it", NAME)?;
            match parts.values().find_map(State::skip) {
                Some(why) => forked.leave_out(path, why),
                None => wanted.extend(parts),
            }
            continue;
        }
        // Models, archives and large files are part of the project, though not of its source.
        let is_data = after.is_out_of_reach() && !after.is_ignored();
        let view = if is_data { then } else { then.source() };
        match view.state(&path).doing("read it", NAME)? {
            state if state.is_ignored() => {}
            State::Skipped { why, .. } => forked.leave_out(path, why),
            state => {
                // A file that was saved from an ignored folder needs that folder.
                for above in path.ancestors().skip(1) {
                    wanted.entry(above).or_insert(State::Folder { mode: 0o700 });
                }
                wanted.insert(path, state);
            }
        }
    }
    let mut deltas: Vec<_> = wanted
        .into_iter()
        .map(|(path, after)| Delta { path, before: State::Absent, after })
        .collect();
    warn_of_torn(store, &deltas);
    if !dry_run {
        let dir = root::create(&destination, store.timeline.head.root_mode())
            .doing("create it", &shown)?;
        dir.updater(&marker).and_then(|_| dir.sync()).doing("write in it", &shown)?;
        if !is_empty {
            sweep_beside(store.project, &dir, &deltas);
        }
        let is_off_limits = |path: &RelPath| store.project.is_reserved(path);
        let failed =
            tree::apply(store.project, &dir, &store.objects, &deltas, &is_off_limits, &|_| None);
        if failed.is_empty() {
            dir.remove(&marker).doing("write in it", &shown)?;
        }
        deltas.retain(|delta| !failed.contains_key(&delta.path));
        forked.errors.extend(failed.into_values());
    }
    forked.written = deltas.iter().filter(|delta| !delta.after.is_folder()).count();
    Ok(forked)
}

fn next_turn(store: &Reader, moment: Moment) -> Result<u64> {
    let mut turns = store.timeline.turns.values();
    let next = match moment {
        Moment::Before(turn) => Some(store.turn(turn)?),
        Moment::At(time) => turns.find(|turn| turn.began > clock::seconds(time)),
        Moment::After(work) | Moment::Step(work, _) => return Ok(store.turn(work)?.id + 1),
        Moment::BeforeUndo(id) | Moment::AfterUndo(id) => {
            let tick = store.undo(id)?.tick;
            turns.find(|turn| turn.tick > tick)
        }
    };
    Ok(next.map_or(store.timeline.head.last_turn + 1, |turn| turn.id))
}
