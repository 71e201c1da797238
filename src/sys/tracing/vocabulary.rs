//! What a traced thread is about to do.

use std::path::PathBuf;

/// Paths are absolute, have no symlink above their last name, and are as this process would name them.
#[derive(Debug)]
pub enum Attempt {
    Change(Act, PathBuf),
    Rename {
        from: PathBuf,
        to: PathBuf,
        how: Renaming,
    },
    /// Giving a file a second name. It may have had none.
    Link {
        from: Option<PathBuf>,
        to: PathBuf,
    },
    /// It fails for want of this name, unless another call makes that first.
    Miss(PathBuf),
    /// Running the program of this name.
    Run(Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// It fails, or changes nothing, if the name is taken.
    Create {
        is_folder: bool,
    },
    Append,
    /// Opening it for writing anywhere.
    Write,
    /// Giving it this length.
    Truncate(u64),
    Remove,
    /// It lives on under another name.
    Move,
    SetMode,
    SetTimes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Renaming {
    Replacing,
    UnlessTaken,
    Exchanging,
}

pub enum Heard<R> {
    Request(R),
    Nothing,
    /// Nobody is left to listen to, or to listen for.
    End,
}
