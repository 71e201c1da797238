//! Everything that differs between operating systems.

mod heap;
mod portable;
mod stat;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use heap::expect_many_allocations;
pub use portable::*;
pub use stat::{Kind, Stat};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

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

/// How a child process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}
