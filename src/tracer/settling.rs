//! Telling when a touch is over: its call has been made, and no writer has the file open.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use super::shelf;
use crate::disk::{Kind, RelPath, Stat};
use crate::project::Project;
use crate::sys::{self, Act, Request};

/// A thread that has been running for this long since its answer has got past that call.
const LONGEST_CALL: Duration = Duration::from_secs(1);

/// How long after its answer a call is waited for, by another that it could lead elsewhere.
const LONGEST_RACE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Unsettled {
    touches: HashMap<RelPath, Touch>,
    /// By thread, its latest call that was bound to fail.
    misses: HashMap<u32, Miss>,
}

struct Miss {
    request: Request,
    missing: RelPath,
    since: Instant,
}

struct Touch {
    request: Request,
    stat: Option<Stat>,
    may_stay_open: bool,
    changes_name: bool,
    since: Instant,
    /// A file that a server holds open is looked at ever more seldom.
    next_look: Instant,
}

impl Touch {
    fn has_no_effect_yet(&self, absolute: &Path) -> bool {
        // Keeping a file by a link has moved its ctime.
        let [old, new] = [self.stat, sys::stat_at(absolute).ok()]
            .map(|stat| stat.map(|stat| Stat { ctime: 0, ..stat }));
        old == new
    }
}

impl Unsettled {
    pub fn is_empty(&self) -> bool {
        self.touches.is_empty()
    }

    pub fn has(&self, path: &RelPath) -> bool {
        self.touches.contains_key(path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.touches.keys()
    }

    /// `stat` is from before `request` is answered.
    pub fn add(&mut self, path: RelPath, request: Request, stat: Option<Stat>, act: Act) {
        let opens = matches!(act, Act::Create { .. } | Act::Append | Act::Write | Act::Truncate(_));
        let changes_name = !shelf::writes_in_place(act);
        let may_stay_open =
            opens || self.touches.get(&path).is_some_and(|touch| touch.may_stay_open);
        let now = Instant::now();
        self.touches.insert(
            path,
            Touch { request, stat, may_stay_open, changes_name, since: now, next_look: now },
        );
    }

    /// Nothing has been kept for `request`, so it must fail before another call makes `missing`.
    pub fn add_miss(&mut self, missing: RelPath, request: Request) {
        self.misses.insert(request.thread(), Miss { request, missing, since: Instant::now() });
    }

    /// For a call that may make `path`. Only one that `is_rename` can make what is in that too.
    pub fn wait_for_misses(&self, request: &Request, path: &RelPath, is_rename: bool) {
        for miss in self.misses.values().filter(|miss| miss.request.thread() != request.thread()) {
            if miss.missing == *path || is_rename && miss.missing.is_within(path) {
                // A thread that sleeps in such a call is in its next one, and waits for the tracer.
                wait_for(&miss.request, miss.since, || !miss.request.is_asleep());
            }
        }
    }

    /// Waits until no other thread's call is about to be made at `path` or above it, and says whether there is such a call. If
    /// either call changes a name, the other may reach a file that nobody has kept.
    pub fn wait_for_rivals(
        &self,
        project: &Project,
        request: &Request,
        path: &RelPath,
        changes_name: bool,
    ) -> bool {
        let mut has_rival = false;
        for step in path.ancestors().chain([path.clone()]) {
            let is_rival = |touch: &&Touch| {
                touch.request.thread() != request.thread() && (changes_name || touch.changes_name)
            };
            let Some(touch) = self.touches.get(&step).filter(is_rival) else { continue };
            let is_pending = || touch.has_no_effect_yet(&project.absolute_of(&step));
            wait_for(&touch.request, touch.since, is_pending);
            // It may have been made since `path` was looked up.
            has_rival = true;
        }
        has_rival
    }

    /// Takes out those that are over, each with its stat now. Unless `is_thorough`, that may be noticed late.
    pub fn take_settled(
        &mut self,
        project: &Project,
        is_thorough: bool,
    ) -> Vec<(RelPath, Option<Stat>)> {
        self.misses.retain(|_, miss| miss.since.elapsed() < LONGEST_RACE);
        let mut latest = HashMap::new();
        for Touch { request, .. } in self.touches.values() {
            let serial = latest.entry(request.thread()).or_insert(0);
            *serial = request.serial().max(*serial);
        }
        let (now, mut settled, mut under_way) = (Instant::now(), Vec::new(), HashMap::new());
        self.touches.retain(|path, touch| {
            if now < touch.next_look && !is_thorough {
                return true;
            }
            let (absolute, age, request) =
                (project.absolute_of(path), now - touch.since, touch.request);
            touch.next_look = now + (age / 8).min(LONGEST_CALL);
            let is_latest = latest.get(&request.thread()) == Some(&request.serial());
            if is_latest
                && age < LONGEST_CALL
                && *under_way.entry(request.thread()).or_insert_with(|| request.may_be_under_way())
                && touch.has_no_effect_yet(&absolute)
            {
                return true;
            }
            let mut stat = match sys::stat_at(&absolute) {
                // A mode has hidden it, so it is not known to be over.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return true,
                found => found.ok(),
            };
            if touch.may_stay_open && stat.is_some_and(|stat| stat.kind == Kind::File) {
                if shelf::is_being_written(&absolute) {
                    return true;
                }
                // The writer may have finished between the two looks.
                stat = sys::stat_at(&absolute).ok();
            }
            settled.push((path.clone(), stat));
            false
        });
        settled
    }
}

fn wait_for(request: &Request, answered: Instant, is_pending: impl Fn() -> bool) {
    while answered.elapsed() < LONGEST_RACE && is_pending() && request.may_be_under_way() {
        thread::sleep(Duration::from_micros(100));
    }
}
