//! The system's processes, and who started whom.

use std::ffi::OsStr;
use std::iter;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use crate::sys;

/// Ids are reused, so the parents in a table that took time to read can form a circle.
const MAX_GENERATIONS: usize = 4096;
const SHELLS: [&str; 9] = ["ash", "bash", "cmd", "dash", "fish", "powershell", "pwsh", "sh", "zsh"];

/// An id, with the start time that tells one holder of it from the next.
#[derive(PartialEq, Eq)]
pub(super) struct Identity(Pid, u64);

impl Identity {
    pub(super) fn of(process: &Process) -> Self {
        Self(process.pid(), process.start_time())
    }
}

/// Empty on a system that does not list its processes.
pub struct Table(Option<System>);

impl Table {
    pub fn new() -> Self {
        Self(System::new().ok())
    }

    pub(super) fn all() -> Self {
        let mut table = Self::new();
        let environment = if sys::LOSES_ORPHANS { UpdateKind::Always } else { UpdateKind::Never };
        let details = bare().with_environ(environment);
        if let Some(system) = &mut table.0 {
            system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        }
        table
    }

    /// The living descendants of this process, and whatever else has `mark` in its environment.
    /// Descent through one of `except` does not count.
    pub(super) fn offspring(&self, mark: Option<&str>, except: &[Identity]) -> Vec<&Process> {
        let own = Pid::from_u32(std::process::id());
        let Some(system) = &self.0 else { return Vec::new() };
        let is_offspring = |process: &&Process| {
            let elders = iter::successors(Some(*process), |child| {
                system.process(child.parent()?).filter(|it| it.start_time() <= child.start_time())
            });
            let elders = elders.take_while(|elder| !except.contains(&Identity::of(elder)));
            elders.skip(1).take(MAX_GENERATIONS).any(|elder| elder.pid() == own)
                || mark.is_some_and(|mark| process.environ().iter().any(|it| it == mark))
        };
        system.processes().values().filter(|it| is_alive(it)).filter(is_offspring).collect()
    }

    /// Whether the process that had `id` at `time`, in seconds since the epoch, still runs.
    pub fn still_runs(&mut self, id: u32, time: u64) -> bool {
        // Start times are derived from the time of boot, which is only known to a second.
        self.look_up(Pid::from_u32(id))
            .is_some_and(|process| is_alive(process) && process.start_time() <= time + 2)
    }

    /// Ends that process, if it does.
    pub fn end(&mut self, id: u32, time: u64) {
        if self.still_runs(id, time) {
            self.look_up(Pid::from_u32(id)).map(Process::kill);
        }
    }

    /// The name of the program that the process with `id` runs.
    pub fn program_of(&mut self, id: u32) -> Option<String> {
        let process = self.look_up(Pid::from_u32(id)).filter(|process| is_alive(process))?;
        Some(Path::new(process.name()).file_stem()?.to_string_lossy().into_owned())
    }

    /// The id of a process that runs one of `programs` in `folder`. Another user's process does not
    /// say where it is, and one in a container names a folder of its own. Those count if they are `user`'s.
    pub fn working_in(
        &mut self,
        programs: &[&str],
        folder: &Path,
        user: Option<u32>,
    ) -> Option<u32> {
        let (system, details) =
            (self.0.as_mut()?, bare().with_cwd(UpdateKind::Always).with_user(UpdateKind::Always));
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        // That is how Linux shows a folder that was removed under a process.
        let removed = [folder.as_os_str(), " (deleted)".as_ref()].join(OsStr::new(""));
        let is_there = |process: &&Process| match process.cwd() {
            Some(own) if own == folder || own == removed => true,
            Some(own) if own.exists() || sys::has_our_mounts(process.pid().as_u32()) => false,
            _ => process
                .user_id()
                .zip(user)
                .is_some_and(|(own, user)| own.to_string() == user.to_string()),
        };
        let found = system
            .processes()
            .values()
            .filter(|process| is_one_of(process, programs))
            .find(is_there);
        found.map(|process| process.pid().as_u32())
    }

    /// The ids of this process's parent, its parent, and so on.
    pub fn ancestors(&mut self) -> Vec<u32> {
        let own = Pid::from_u32(std::process::id());
        let line = iter::successors(Some(own), |&id| self.look_up(id)?.parent());
        line.skip(1).take(MAX_GENERATIONS).map(Pid::as_u32).collect()
    }

    /// The id of the program that has had this process run, through however many shells.
    pub fn caller(&mut self) -> Option<u32> {
        let mut id = Pid::from_u32(std::process::id());
        for generation in 0..MAX_GENERATIONS {
            let process = self.look_up(id)?;
            let name = Path::new(process.name()).file_stem()?;
            if generation > 0 && !SHELLS.iter().any(|shell| name.eq_ignore_ascii_case(shell)) {
                return Some(id.as_u32());
            }
            id = process.parent()?;
        }
        None
    }

    fn look_up(&mut self, id: Pid) -> Option<&Process> {
        let system = self.0.as_mut()?;
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, bare());
        system.process(id)
    }
}

/// By the clock that start times are on.
pub fn seconds_now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn bare() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn is_alive(process: &Process) -> bool {
    !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
}

fn is_one_of(process: &Process, programs: &[&str]) -> bool {
    let name = Path::new(process.name()).file_stem().unwrap_or_default();
    is_alive(process) && programs.iter().any(|program| name == *program)
}
