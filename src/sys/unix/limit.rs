//! The limit on open files. macOS starts a process with 256, and a deep scan or a large batch holds
//! more.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// What Linux starts a process with.
const ENOUGH: u64 = 1024;

/// The limit that this process was given, if it has been raised since.
static GIVEN: OnceLock<Option<Rlimit>> = OnceLock::new();

pub fn raise() {
    GIVEN.get_or_init(|| {
        let given = getrlimit(Resource::Nofile);
        let wanted = given.maximum.map_or(ENOUGH, |most| most.min(ENOUGH));
        given.current.filter(|&current| current < wanted)?;
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..given }).ok().map(|()| given)
    });
}

pub fn most_open_files() -> usize {
    getrlimit(Resource::Nofile).current.map_or(ENOUGH, |most| most.min(ENOUGH)) as usize
}

#[allow(unsafe_code, reason = "no safe call sets a limit for a child alone")]
pub fn restore_for(command: &mut Command) {
    if let Some(&Some(given)) = GIVEN.get() {
        // SAFETY: one system call, which neither allocates nor takes a lock.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, given)?)) };
    }
}
