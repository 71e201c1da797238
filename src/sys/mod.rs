//! Everything that differs between operating systems.

mod access;
mod case;
mod exit;
mod heap;
mod inode;
mod leap;
mod mounts;
mod portable;
mod ranges;
mod stat;
mod tracing;
#[cfg(unix)]
mod unix;
mod watching;
#[cfg(windows)]
mod windows;
mod writers;

pub use access::{Access, Rename};
pub use case::in_other_case;
pub use exit::Exit;
pub use heap::expect_many_allocations;
pub use inode::{device_and_inode, is_same_disk, link_count};
pub use leap::after_leap;
#[cfg(fuzzing)]
pub use mounts::mount_points_in;
pub use mounts::{has_our_mounts, mount_points_below};
pub use portable::*;
pub use ranges::{RangeLock, is_range_locked, locker, try_lock_range};
pub use stat::{Account, Kind, Stat};
pub use tracing::*;
#[cfg(unix)]
pub use unix::*;
pub use watching::*;
#[cfg(windows)]
pub use windows::*;
pub use writers::is_open_for_writing;
