//! Linux, macOS and the other Unix systems.

mod child;
mod files;

pub use child::{Child, bequeath};
pub use files::*;
