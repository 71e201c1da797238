//! What would keep an agent waiting, done by a process of its own: the rest of a capture that was
//! too slow for a hook, the data that a hook has left, a collection, the expiry of the journal's
//! buckets, and retention in other projects' stores. It ends when that is done.

use std::thread;
use std::time::{Duration, Instant};

use super::background::{SLOW, are_others_due, is_slow, note_others_tended, note_quick_capture};
use super::gc::{expire_buckets, tend_others};
use crate::error::{Context, Result};
use crate::project::Project;
use crate::turn::{self, Access, STORE_NAME, Workshop, notices, open, record, upkeep};
use crate::{bucket, clock};

/// A capture that takes no longer than this is left to hooks again.
const QUICK_ENOUGH: Duration = Duration::from_secs(10);
const SLICE: Duration = Duration::from_secs(3);
/// Between two slices, for whoever waits for the lock.
const PAUSE: Duration = Duration::from_millis(20);
/// Where even a capture with nothing to read is too slow, it is tried this seldom.
const REST_SECONDS: i64 = 600;

/// `ckpt gc --background`. Nobody sees its output, so all that it has to say becomes a notice.
pub fn work(project: &Project) {
    let own = try_work(project);
    let others = match are_others_due() {
        true => note_others_tended().and_then(|()| tend_others(project)),
        false => Ok(()),
    };
    let failure = own.and(others).err().map(|error| format!("{error}; `ckpt gc` tries again"));
    for message in project.take_warnings().into_iter().chain(failure) {
        notices::post(project, &message);
    }
}

fn try_work(project: &Project) -> Result<()> {
    let Some(dir) = turn::find_store(project)? else { return Ok(()) };
    // A hook that only looks whether the workshop is taken has its lock for a moment.
    let workshop =
        Workshop::enter(&dir, Duration::from_millis(100)).doing("lock it", STORE_NAME)?;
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
                .doing("write to it", STORE_NAME)?;
        }
    }
    // As a hook, it reads little while it has the lock.
    let saved = record::capture_rest(&mut open::existing(project, Access::Hook)?, &workshop);
    let saved = saved.and_then(|()| {
        record::store_deposits(&mut open::existing(project, Access::Hook)?, Some(&workshop))
    });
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
