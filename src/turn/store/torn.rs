//! Warning of the files that kept changing while they were stored.

use super::reader::Reader;
use crate::disk::{KEPT_CHANGING, RelPath, database};

/// A server writes its database all day, so a hook would warn of that at every call. An undo still does.
pub fn warn_of_torn_copies(store: &Reader) {
    for path in store.objects.take_torn() {
        if !(store.is_for_hook() && is_of_database(store, &path)) {
            store.project.warn(format!("{path}: {KEPT_CHANGING}"));
        }
    }
}

/// A repository's folder counts as one.
fn is_of_database(store: &Reader, path: &RelPath) -> bool {
    let Some(head) = store.timeline.head.checkpoint else { return false };
    if matches!(store.objects.view(head).folder_around(head, path), Ok(Some(_))) {
        return true;
    }
    let main = database::owner_at(path).unwrap_or_else(|| path.clone());
    let Ok(Some(folder)) = store.project.dir.descend(&main.parent()) else { return false };
    database::open(&folder, main.name()).is_some()
}
