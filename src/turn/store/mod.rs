//! A project's turn store on disk. A [`Reader`] only reads. A [`Transaction`] alone moves the head
//! and commits. Opening either never writes to the project.

mod file;
mod folder;
mod line;
mod reader;
mod recent;
mod tip;
mod transaction;
mod upgrade;

pub use file::Access;
pub use folder::{FORMAT, NAME, ROOT_FILE, Storing, folder, initialise};
pub use reader::{EnclosingRun, Reader};
pub use transaction::Transaction;
