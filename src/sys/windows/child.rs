//! A child that shares this process's console, as if it had been run directly.

use std::ffi::OsStr;
use std::fs::File;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{io, thread};

use windows_sys::Win32::Foundation::{
    HANDLE_FLAG_INHERIT, STATUS_CONTROL_C_EXIT, SetHandleInformation,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS};

use super::console::{self, Modes};
use super::job::Job;
use super::paths::{program_in, program_on_path};
use crate::sys::Exit;

/// Whether only its environment gives away a process whose parent has ended.
pub const LOSES_ORPHANS: bool = false;

const SIGINT: i32 = 2;
const POLL: Duration = Duration::from_millis(10);

pub struct Child {
    process: process::Child,
    job: Job,
    modes: Modes,
    /// Whether someone has asked this process to stop.
    pub was_stopped: bool,
}

impl Child {
    /// From here on Ctrl-C does not end this process, so it can finish its records.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        console::outlast_stops()?;
        let (job, modes) = (Job::new()?, Modes::now());
        Ok(Self { process: job.spawn(command)?, job, modes, was_stopped: false })
    }

    /// Whether this process has a child from before it started. That takes `exec`.
    pub fn any_exists() -> bool {
        false
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Waits until the child ends. `None` if `deadline` comes first.
    pub fn wait(&mut self, deadline: Option<Instant>) -> Option<Exit> {
        while let (Some(at), Ok(None)) = (deadline, self.process.try_wait()) {
            thread::sleep(at.checked_duration_since(Instant::now())?.min(POLL));
        }
        let code = self.process.wait().ok().and_then(|status| status.code()).unwrap_or(1);
        self.was_stopped = console::was_stopped();
        // The job counts a process for a moment after its end.
        for _ in 0..5 {
            if self.has_offspring() {
                thread::sleep(POLL);
            }
        }
        Some(if code == STATUS_CONTROL_C_EXIT { Exit::Signal(SIGINT) } else { Exit::Code(code) })
    }

    /// Whether the child, or anything that it started, is left.
    pub fn has_offspring(&mut self) -> bool {
        !self.job.is_empty()
    }

    /// Ends the descendants that the table of processes does not show as such.
    pub fn kill_orphans(&self) {
        self.job.kill();
    }

    /// A full-screen program that is killed leaves the console raw.
    pub fn restore_terminal(&self) {
        self.modes.restore();
    }
}

/// Runs `program` as a shell would. By itself, [`Command`] finds only an `.exe`, and npm installs
/// its programs as `.cmd` files.
pub fn command(program: &OsStr) -> Command {
    let path = Path::new(program);
    let is_bare = path.file_name() == Some(program);
    let found = if is_bare { program_on_path(path) } else { program_in(Path::new(""), path) };
    Command::new(found.as_deref().unwrap_or(path))
}

/// A lock ends with the process that took it, whoever has its file open.
pub fn bequeath(_file: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Gives the child no console, and none of the pipes that a host waits on.
#[allow(unsafe_code, reason = "no safe call keeps a handle from being inherited")]
pub fn detach(command: &mut Command) {
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: it clears a flag, and fails on a handle that is not open.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
}

/// A console sends Ctrl-C to the shell as well.
pub fn end_as_child_did(_code: u8) {}
