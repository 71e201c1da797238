//! Writing an earlier state of the project somewhere else.

use std::path::Path;

use serde::Serialize;

use super::finish::sweep_beside;
use super::record::not_protected;
use super::restore::Moment;
use super::reversal::LeftAlone;
use super::store::{NAME, TurnStore};
use super::timeline::TurnRef;
use crate::disk::{Dir, RelPath};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::tree::{self, Delta, Overlay, State};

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

impl Project {
    /// Writes the project as it was before `turn` into `folder`, which is new or empty and lies
    /// outside the project. A dry run only counts. One that was cut short can be repeated.
    pub fn fork(&self, turn: TurnRef, folder: impl AsRef<Path>, dry_run: bool) -> Result<Forked> {
        let (shown, destination) = (folder.as_ref().display(), self.absolute(folder.as_ref()));
        let is_outside =
            self.locate(folder.as_ref()).is_err_and(|it| it.code() == ErrorCode::OutsideRoot);
        let refuse = |why| {
            Err(Error::new(ErrorCode::Blocked, format!("{shown}: cannot fork there: {why}"))
                .hint("name a new folder, such as ../attempt-2"))
        };
        if !is_outside {
            return refuse("it is inside the project");
        }
        let store = TurnStore::open_existing(self)?;
        let source = store.checkpoint_at(Moment::Before(turn))?;
        let marker = format!("{UNFINISHED}{:.16}", blake3::Hash::from(source.tree.0).to_hex());
        let is_empty =
            destination.read_dir().map_or(!destination.exists(), |mut it| it.next().is_none());
        if !is_empty && !destination.join(&marker).exists() {
            return refuse("it is not an empty folder");
        }
        let mut forked = Forked {
            turn: store.turn(turn)?.id,
            written: 0,
            unprotected: Vec::new(),
            errors: Vec::new(),
        };

        let mut wanted = Overlay::new();
        for Delta { path, after, .. } in
            store.objects.diff(None, source, &RelPath::ROOT).doing("read it", NAME)?
        {
            match store.objects.unless_purged(after) {
                state if state.is_ignored() => {}
                State::Skipped { why, .. } => {
                    forked.errors.push(not_protected(&path, why));
                    forked.unprotected.push(LeftAlone { path, reason: why.to_string() });
                }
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
        if !dry_run {
            let dir = Dir::open_or_create(&destination, 0o777).doing("create it", &shown)?;
            dir.updater(&marker).and_then(|_| dir.sync()).doing("write in it", &shown)?;
            if !is_empty {
                sweep_beside(&dir, &deltas);
            }
            let failed = tree::apply(self, &dir, &store.objects, &deltas);
            if failed.is_empty() {
                dir.remove(&marker).doing("write in it", &shown)?;
            }
            deltas.retain(|delta| !failed.contains_key(&delta.path));
            forked.errors.extend(failed.into_values());
        }
        forked.written = deltas.iter().filter(|delta| !delta.after.is_folder()).count();
        Ok(forked)
    }
}
