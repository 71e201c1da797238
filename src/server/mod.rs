//! Databases in a server: asking whether one has changed, dumping it, and loading a dump.
//!
//! Dumps are made and loaded by the server's own programs. Questions go over ckpt's own connection, because a
//! hook asks one at each checkpoint, and starting a client takes several times as long.

mod address;
mod dump;
mod engine;
mod mysql;
mod mysql_dump;
mod operations;
mod passwords;
mod postgres;
mod postgres_dump;
mod programs;
mod session;
mod settings;
mod summary;

pub use address::{Address, Flavour};
pub use dump::sift;
pub use engine::{Load, PATIENCE};
pub use mysql::QUICK_SIZE;
pub use operations::{
    Sighting, dump_command, hindrance, identify, replace, shortcoming, sight, try_dumping,
};
pub use passwords::{are_same_but_for_passwords, without_passwords};
pub use programs::complaint_in;
pub use session::Failure;
pub use settings::{in_env_files, in_text};
pub use summary::{Recipe, Summary};
