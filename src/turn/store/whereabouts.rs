//! Which store is a project's. It is the one named for the root, unless folders have moved.

use std::path::{Path, PathBuf};

use super::file::glance;
use crate::clock;
use crate::disk::Dir;
use crate::project::{identity, stores};

/// A turn that has been silent for this long has lost its agent.
const SILENT_SECONDS: i64 = 3600;

pub struct Whereabouts {
    /// The store that is named for the root. It need not exist.
    pub named: PathBuf,
    /// Where the folder that `named` is of has gone, if another one stands at the root now.
    pub predecessor: Option<PathBuf>,
    /// The project's store, if that is still named for an earlier path.
    pub left_behind: Option<PathBuf>,
}

impl Whereabouts {
    /// Writes nothing. `None` if there is no place for stores.
    pub fn of(root: &Path) -> Option<Self> {
        let named = stores::folder_for(root)?;
        let predecessor = identity::moved_to(&named, root).filter(|_| !has_agent_at_work(&named));
        let is_named_right = predecessor.is_none() && named.symlink_metadata().is_ok();
        let left_behind = if is_named_right { None } else { identity::store_left_by(root) };
        Some(Self { named, predecessor, left_behind })
    }

    /// Where to read the project's turns. `None` if the store there is another folder's.
    pub fn current(self) -> Option<PathBuf> {
        self.left_behind.or(self.predecessor.is_none().then_some(self.named))
    }
}

/// An agent that swaps the project's folder for another has changed the project, and must not shake
/// off its turn that way.
fn has_agent_at_work(store: &Path) -> bool {
    let now = clock::now().timestamp();
    Dir::open(store).and_then(|dir| glance(&dir)).is_ok_and(|timeline| {
        timeline.open_turns().any(|turn| turn.run.is_some() || now - turn.active < SILENT_SECONDS)
    })
}
