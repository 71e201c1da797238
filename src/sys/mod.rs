//! Everything that differs between operating systems.

mod access;
mod exit;
mod heap;
mod portable;
mod stat;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use access::Access;
pub use exit::Exit;
pub use heap::expect_many_allocations;
pub use portable::*;
pub use stat::{Kind, Stat};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
