//! The whole project as the newest checkpoint has it: source, data, git and buckets.

use std::io;

use crate::disk::{Dir, RelPath};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::guard::Skip;
use crate::project::is_reserved_data;
use crate::tree::{self, Delta, Inventory, Overlay, State};
use crate::turn::store::{NAME, Reader};
use crate::turn::undo::{LeftAlone, warn_of_torn};

#[derive(Default)]
pub struct Layout {
    /// What can be written. It has the folders above each of its paths.
    states: Overlay,
    /// What was there, and was not saved.
    pub unprotected: Vec<LeftAlone>,
    /// What was saved, and is not in the store.
    pub damaged: Vec<Error>,
}

impl Layout {
    pub fn of(store: &Reader) -> Result<Self> {
        let mut layout = Self::default();
        let Some(checkpoint) = store.timeline.head.checkpoint else { return Ok(layout) };
        let mut deltas = Vec::new();
        let inventory = Inventory::of(&store.objects, checkpoint).doing("read it", NAME)?;
        for path in &inventory.unreadable {
            let why = "not brought back in full: the record of what it held is damaged or missing";
            layout.damaged.push(Error::at(ErrorCode::Damaged, path, why));
        }
        for (path, state) in inventory.states {
            let may_be_written = !store.project.is_reserved(&path) || is_reserved_data(&path);
            match state {
                State::Absent => {}
                State::Skipped { why, .. } => layout.leave_out(path, why),
                _ if !may_be_written => {}
                // It would lead nowhere, or make git work on the original's index and branch.
                State::File { .. } if path.as_bytes() == b".git" => store.project.warn(
                    "this was a linked worktree or a submodule, whose repository is not in the remote; the copy has no git",
                ),
                State::File { id, .. } if !store.objects.has(id) => {
                    let why = "not brought back: its content is damaged or missing";
                    layout.damaged.push(Error::at(ErrorCode::Damaged, &path, why));
                }
                after => deltas.push(Delta { path, before: State::Absent, after }),
            }
        }
        warn_of_torn(store, &deltas);
        for Delta { path, after, .. } in deltas {
            // A file that was saved from an ignored folder needs that folder.
            for above in path.ancestors().skip(1) {
                layout.states.entry(above).or_insert(State::Folder { mode: 0o700 });
            }
            layout.states.insert(path, after);
        }
        Ok(layout)
    }

    /// ckpt's own working files are of no use anywhere else, and nobody misses them.
    fn leave_out(&mut self, path: RelPath, why: Skip) {
        if !path.is_within(&RelPath::ROOT.join(crate::project::SNAPSHOTS)) {
            self.unprotected.push(LeftAlone::new(path, why));
        }
    }

    pub fn file_count(&self) -> usize {
        self.states.values().filter(|state| !state.is_folder()).count()
    }

    /// Fills the empty folder `root`, durably. Read-only folders are left open, so they can be moved.
    pub fn write(&self, store: &Reader, root: &Dir) -> Result<()> {
        tree::unpack(root, &store.objects, &self.states)
    }

    pub fn close_folders(&self, root: &Dir) -> io::Result<()> {
        for (path, state) in self.states.iter().rev() {
            if let &State::Folder { mode } = state
                && state.is_read_only_folder()
                && let Some(folder) = root.descend(path)?
            {
                folder.set_mode(mode)?;
                folder.sync()?;
            }
        }
        Ok(())
    }
}
