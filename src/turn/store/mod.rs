//! A project's turn store on disk. A [`Reader`] only reads. A [`Transaction`] alone moves the head
//! and commits. Opening either never writes to the project.

mod file;
mod folder;
mod line;
pub mod notices;
mod reader;
mod recent;
mod tip;
mod transaction;
mod upgrade;
mod workshop;

pub use file::{Access, NAME as TIMELINE};
pub use folder::{FORMAT, NAME, ROOT_FILE, Storing, find, folder, initialise};
pub use reader::{DEFAULT_SESSION, EnclosingRun, Reader};
pub use transaction::Transaction;
pub use workshop::Workshop;
