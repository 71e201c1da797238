//! The ways to open and to rename a file, which each system spells in its own flags.

/// How a file is opened. None of these follows a symlink.
#[derive(Clone, Copy)]
pub enum Access {
    Read,
    /// Created if missing; written in place.
    Update,
    /// The same, but created so that only its owner can read it.
    UpdatePrivate,
    /// Created if missing; every write goes to the end.
    Append,
    /// Must not exist yet; only its owner can read it.
    CreatePrivate,
}

/// The ways to rename that destroy nothing.
#[derive(Clone, Copy)]
pub enum Rename {
    /// Two names change places.
    Exchange,
    /// Fails with `AlreadyExists` if something has the new name.
    UnlessTaken,
}
