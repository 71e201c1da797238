//! Reading a shell command before it runs, for the paths that it plainly names as targets.
//!
//! Nothing is evaluated. A word that depends on a variable or on another command's output names no
//! path, and neither does a program that is not in the table. So this can miss a target, and whoever
//! relies on it has to be safe without.

mod arguments;
mod effects;
#[cfg(fuzzing)]
pub mod fuzzing;
mod glob;
mod place;
mod programs;
mod script;
mod target;
#[cfg(all(test, unix))]
mod tests;
mod word;

pub use script::{discards_uncommitted_work, targets_of_command};
pub use target::{Effect, Target, targets_of_edit};
