//! What the turns know to be private, beside the names and the rules of today.

use std::collections::HashSet;
use std::io;

use crate::disk::RelPath;
use crate::project::privacy::{Privacy, is_env_or_kin, is_template};
use crate::tree::{Checkpoint, Id};
use crate::turn::store::Reader;

/// For a command whose arguments are the paths `named`, and that prints what `turns` have saved.
pub fn privacy_in<'a>(
    store: &'a Reader,
    named: &[RelPath],
    turns: impl IntoIterator<Item = u64>,
) -> Privacy<'a> {
    let (mut privacy, objects) = (store.project.privacy(named), &store.objects);
    let spans = turns.into_iter().flat_map(|turn| store.timeline.spans(turn));
    // Only an overlay holds an ignored file as source, and the scan beneath it says that it was ignored.
    for checkpoint in spans.flat_map(|span| [span.from, span.to]) {
        let scanned = Checkpoint { overlay: None, ..checkpoint };
        let was_ignored =
            |path: &&RelPath| objects.lookup(scanned, path).is_ok_and(|state| state.is_ignored());
        let overlay = objects.overlay(checkpoint).unwrap_or_default();
        privacy.once_ignored.extend(overlay.keys().filter(was_ignored).cloned());
    }
    privacy
}

/// Whether `path` has ever had the same bytes as a `.env` or one of its kin, and no template has.
pub fn is_copy_of_env(store: &Reader, path: &RelPath) -> io::Result<bool> {
    let [mut own, mut private, mut public] = [(); 3].map(|()| HashSet::new());
    store.objects.each_file(&store.timeline.checkpoints(), |file, id| {
        own.extend((file == *path).then_some(id));
        private.extend(is_env_or_kin(&file).then_some(id));
        public.extend(is_template(&file).then_some(id));
    })?;
    public.insert(Id::of(b""));
    Ok(own.intersection(&private).any(|id| !public.contains(id)))
}
