//! A project's turn store on disk. A [`Reader`] only reads. A [`Transaction`] alone moves the head
//! and commits. Opening either never writes to the project.

pub mod databases;
pub mod deposits;
mod file;
mod folder;
mod line;
mod newest;
pub mod notices;
mod reader;
mod recent;
mod relocate;
pub mod spools;
mod tip;
mod torn;
mod transaction;
mod upgrade;
mod whereabouts;
mod workshop;

pub use file::{Access, NAME as TIMELINE, glance};
pub use folder::{NAME, Storing, find, folder, initialise};
pub use reader::{DEFAULT_SESSION, EnclosingRun, Reader};
pub use relocate::relocate;
pub use transaction::Transaction;
pub use workshop::Workshop;
