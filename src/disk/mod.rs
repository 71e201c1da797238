//! The only code that writes to disk.
//!
//! Everything is done by name inside an open [`Dir`], and no step follows a symlink. A [`RelPath`]
//! cannot climb, so a path taken from a stored record cannot lead out of the folder that it is
//! applied to. Every write, sync, rename and removal first passes [`fault::boundary`], which is
//! where tests stop the program, and is then told to [`trace::record`], from which they work out
//! what a power cut could leave.

mod barrier;
pub(crate) mod database;
mod dir;
pub(crate) mod engines;
mod fault;
mod file;
mod glance;
mod lock;
mod lock_file;
mod obstacle;
mod path;
mod spelling;
mod staged;
mod steady;
mod swap;
mod temporary;
mod trace;
pub mod wal;

pub(crate) use barrier::Barrier;
pub(crate) use dir::Dir;
pub(crate) use fault::boundary;
pub(crate) use file::{Reader, Writer};
pub(crate) use glance::Glance;
pub(crate) use lock::Lock;
pub(crate) use lock_file::LockFile;
pub(crate) use obstacle::Obstacle;
pub use path::RelPath;
pub(crate) use path::{StoredPath, exact};
pub(crate) use spelling::{composed, join_as_listed, meant_by, real_home, real_path};
pub(crate) use staged::Staged;
pub(crate) use steady::{KEPT_CHANGING, Reading};
pub(crate) use swap::{Swap, Swapped};

pub(crate) use crate::sys::{Account, Kind, Stat};
