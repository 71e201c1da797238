//! What would keep an agent waiting, done by a process of its own: the rest of a capture that was
//! too slow for a hook, the data that a hook has left, a collection, and the expiry of the journal's
//! buckets. It ends when that is done.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use bstr::ByteSlice;

use super::gc::expire_buckets;
use crate::error::{Context, Result};
use crate::project::{Project, stores};
use crate::turn::{self, Access, Workshop, notices, open, record, upkeep};
use crate::{bucket, clock, sys};

/// A file in the store that says that hooks cannot finish a capture. It has the time before which
/// no process is started for that, if there is one.
const SLOW: &str = "slow";
/// A capture that takes no longer than this is left to hooks again.
const QUICK_ENOUGH: Duration = Duration::from_secs(10);
const SLICE: Duration = Duration::from_secs(3);
/// Between two slices, for whoever waits for the lock.
const PAUSE: Duration = Duration::from_millis(20);
/// Where even a capture with nothing to read is too slow, it is tried this seldom.
const REST_SECONDS: i64 = 600;

pub const TOO_SLOW: &str = "a checkpoint takes too long for a hook";

pub fn start(project: &Project) {
    if is_at_work(project) {
        return;
    }
    let started = spawn(project, &["gc", "--background"]).map(forget);
    if let Err(error) = started.doing("start it", "ckpt's work in the background") {
        notices::post(project, &format!("{error}; run `ckpt gc`"));
    }
}

/// Runs the command `words` of ckpt for `project`, in a process that can outlast this one.
pub fn spawn(project: &Project, words: &[&str]) -> io::Result<Child> {
    let mut command = Command::new(env::current_exe()?);
    command.args(words).arg("--root").arg(project.root());
    // It must not keep the user from removing or unmounting the folder that this process is in.
    command.current_dir(project.top()).envs(stores::home().map(|home| ("CKPT_HOME", home)));
    // A host waits until its hook's output is closed.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(debug_assertions)]
    command.env_remove("CKPT_TEST_HOOK_READS");
    sys::detach(&mut command);
    command.spawn()
}

/// A watcher lives for days, and must not gather children that have ended.
pub fn forget(mut child: Child) {
    let _ = thread::Builder::new().spawn(move || child.wait());
}

pub fn is_at_work(project: &Project) -> bool {
    matches!(turn::find_store(project), Ok(Some(store)) if Workshop::is_taken(&store))
}

/// Whether a hook has failed to finish a capture at `root`, and none has since been seen to be quick.
pub fn is_slow(root: &Path) -> bool {
    stores::folder_for(root).is_some_and(|store| store.join(SLOW).exists())
}

/// A hook has run out of time. Later ones are to try only briefly, until the capture is done.
pub fn take_over_capture(project: &Project) {
    let Ok(Some(store)) = turn::find_store(project) else { return };
    let Ok(marker) = store.private_updater(SLOW) else { return };
    notices::post(
        project,
        &format!("{TOO_SLOW}, so turns are not recorded until one is done; see `ckpt doctor`"),
    );
    let rest = marker.reader().read_all().unwrap_or_default();
    if rest.to_str_lossy().parse().ok() <= Some(clock::now().timestamp()) {
        start(project);
    }
}

pub fn note_quick_capture(project: &Project) {
    if let Ok(Some(store)) = turn::find_store(project)
        && is_slow(project.root())
    {
        // If this fails, hooks only stay in a hurry.
        let _ = store.remove(SLOW);
    }
}

/// `ckpt gc --background`. Nobody sees its output, so all that it has to say becomes a notice.
pub fn work(project: &Project) {
    let failure = try_work(project).err().map(|error| format!("{error}; `ckpt gc` tries again"));
    for message in project.take_warnings().into_iter().chain(failure) {
        notices::post(project, &message);
    }
}

fn try_work(project: &Project) -> Result<()> {
    const NAME: &str = "the turn store";
    let Some(dir) = turn::find_store(project)? else { return Ok(()) };
    // A hook that only looks whether the workshop is taken has its lock for a moment.
    let workshop = Workshop::enter(&dir, Duration::from_millis(100)).doing("lock it", NAME)?;
    let Some(workshop) = workshop else { return Ok(()) };
    if is_slow(project.root()) {
        finish_capture(project)?;
        // With only what is new to read, this shows what a hook would take.
        if finish_capture(project)? < QUICK_ENOUGH {
            note_quick_capture(project);
        } else {
            let rest = (clock::now().timestamp() + REST_SECONDS).to_string();
            let marker = dir.private_updater(SLOW);
            marker
                .and_then(|mut file| file.overwrite(rest.as_bytes()))
                .doing("write to it", NAME)?;
        }
    }
    // As a hook, it reads little while it has the lock.
    let saved = record::capture_rest(&mut open::existing(project, Access::Hook)?, &workshop);
    upkeep::collect_if_due(&mut open::existing(project, Access::Write)?, &workshop)?;
    if bucket::is_expiry_due(project) {
        expire_buckets(project)?;
    }
    saved
}

/// Captures a slice at a time, so that an undo gets the lock in between, and a new ignore rule takes
/// effect. Returns how long the last slice took.
fn finish_capture(project: &Project) -> Result<Duration> {
    let mut allowed = SLICE;
    loop {
        let (started, mut hurried) = (Instant::now(), project.reopened()?);
        hurried.deadline = Some(started + allowed);
        let captured = open::existing(&hurried, Access::Hook)
            .and_then(|mut store| record::capture(&mut store).and_then(|_| store.commit()));
        hurried.take_warnings().into_iter().for_each(|warning| project.warn(warning));
        match captured {
            Err(error) if error.is_timeout() => {}
            outcome => return outcome.map(|()| started.elapsed()),
        }
        // Each slice walks the whole tree. Where that takes most of it, it has to be longer.
        if started.elapsed() > 2 * allowed {
            allowed *= 2;
        }
        thread::sleep(PAUSE);
    }
}
