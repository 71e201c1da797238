//! The right to remove packs, and a folder to prepare their replacements in.
//!
//! It has a lock of its own. Whoever holds that can read packs without the store's lock, and so keeps
//! no hook waiting. Nobody waits for it while they hold the store's lock.

use std::io;
use std::time::Duration;

use crate::disk::{Dir, Lock};

pub struct Workshop {
    pub dir: Dir,
    _lock: Lock,
}

impl Workshop {
    pub const FOLDER: &str = "workshop";

    /// `None` if someone else still has it after `wait`. What a killed command left there is removed.
    pub fn enter(store: &Dir, wait: Duration) -> io::Result<Option<Self>> {
        let dir = store.create_child_with_mode(Self::FOLDER.as_bytes(), 0o700)?;
        let Some(_lock) = Lock::exclusive_private(&dir, wait)? else { return Ok(None) };
        let mut left = dir.list()?;
        left.retain(|(name, _)| name != Lock::FILE.as_bytes());
        if !left.is_empty() {
            left.iter().try_for_each(|(name, _)| dir.remove(name))?;
            // It may be content that is about to be purged.
            dir.sync()?;
        }
        Ok(Some(Self { dir, _lock }))
    }

    /// Removes what a killed command left, unless another is at work there.
    pub fn sweep(store: &Dir) -> io::Result<()> {
        if store.child(Self::FOLDER)?.is_some() {
            Self::enter(store, Duration::ZERO)?;
        }
        Ok(())
    }

    pub fn is_taken(store: &Dir) -> bool {
        matches!(store.child(Self::FOLDER), Ok(Some(dir)) if Lock::is_held(&dir, Lock::FILE).unwrap_or(false))
    }
}
