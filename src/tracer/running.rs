//! The tracer's two threads: one that has the filter and starts the command, and one that listens.

use std::io::{self, PipeReader, PipeWriter};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::keeper::Keeper;
use super::trace::Trace;
use crate::disk::Lock;
use crate::project::Project;
use crate::sys::{Heard, Listener, Standby};
use crate::tree::test_limit;

/// How soon a touch is seen to be over.
const TICK: Duration = Duration::from_millis(20);
const IDLE_TICK: Duration = Duration::from_millis(500);

type Job = Box<dyn FnOnce() + Send>;

/// How long the tracer may be silent before its standby lets calls through.
pub fn patience() -> Duration {
    Duration::from_millis(test_limit("CKPT_TEST_TRACER_MS").unwrap_or(5000) as u64)
}

/// A thread whose children are traced. It lives on while they do, since a child may have asked to end with it.
pub struct Filter {
    listener: Listener,
    jobs: Sender<Job>,
}

impl Filter {
    /// With `may_restrict`, even at the price that no child can gain privileges.
    pub fn install(may_restrict: bool) -> io::Result<Self> {
        let (jobs, to_do) = mpsc::channel::<Job>();
        thread::Builder::new().spawn(move || to_do.into_iter().for_each(|job| job()))?;
        let listener = run_on(&jobs, move || Listener::for_this_thread(may_restrict))?;
        Ok(Self { listener, jobs })
    }

    /// Whether `sudo` will not work under it.
    pub fn is_restricting(&self) -> bool {
        self.listener.is_restricting()
    }
}

fn run_on<T: Send + 'static>(
    jobs: &Sender<Job>,
    job: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, outcome) = mpsc::channel();
    let _ = jobs.send(Box::new(move || drop(sender.send(job()))));
    outcome.recv().map_err(io::Error::other)?
}

pub struct Tracer {
    jobs: Sender<Job>,
    /// Dropping it ends the listening.
    end: PipeWriter,
    ended: Receiver<()>,
    /// The listener only borrows it, so that whoever waits for news is let go even if that never ends.
    _on_news: Arc<dyn Fn() + Send + Sync>,
}

impl Tracer {
    /// `store` is the real path of the turn store, and `standby` a command that calls [`crate::sys::stand_by`].
    /// `on_news` is called whenever there is more for a capture to take in.
    pub fn start(
        Filter { listener, jobs }: Filter,
        project: Project,
        store: &Path,
        (trace, lock): (Trace, Lock),
        standby: Command,
        on_news: impl Fn() + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let mut keeper = Keeper::new(project, store, trace)?;
        let standby = Standby::start(standby, &listener)?;
        let ((until, end), (alive, ended)) = (io::pipe()?, mpsc::channel());
        let on_news = Arc::new(on_news);
        let borrowed = Arc::downgrade(&on_news);
        thread::Builder::new().spawn(move || {
            let on_news = || borrowed.upgrade().map_or((), |on_news| on_news());
            // After a panic the log has no end, which the next capture takes for a gap.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| {
                listen(&listener, standby, &mut keeper, &until, &on_news);
            }));
            drop((lock, keeper));
            drop::<Sender<()>>(alive);
        })?;
        Ok(Self { jobs, end, ended, _on_news: on_news })
    }

    /// What `spawn` starts is traced.
    pub fn spawn<T: Send + 'static>(
        &self,
        spawn: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        run_on(&self.jobs, spawn)
    }

    /// What the command has left running goes on, untraced.
    pub fn finish(self) {
        drop(self.end);
        let deadline = Instant::now() + patience();
        while self.ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout)
            && Instant::now() < deadline
        {
            // If the standby has taken a request that the listener was about to take, that waits for the next one.
            // The standby may take this one too.
            let _ = self.jobs.send(Box::new(|| drop(fs::remove_file(""))));
        }
    }
}

fn listen(
    listener: &Listener,
    mut standby: Standby,
    keeper: &mut Keeper,
    end: &PipeReader,
    on_news: &dyn Fn(),
) {
    let mut last_tick = Instant::now();
    loop {
        let wait = if keeper.is_waiting() { TICK } else { IDLE_TICK.min(patience() / 4) };
        let heard = listener.next(wait, end);
        // Both come first, so that a hook whose call this is finds them in the log.
        if last_tick.elapsed() >= TICK || matches!(heard, Heard::End) {
            if let Heard::Request(request) = &heard {
                standby.note(request);
            }
            standby.reassure();
            if standby.has_stepped_in() {
                keeper.note_gap(
                    "the tracer was suspended or too slow, and calls went through unsaved"
                        .to_owned(),
                );
            }
            keeper.settle(false);
            if std::mem::take(&mut keeper.has_news) {
                on_news();
            }
            last_tick = Instant::now();
        }
        match heard {
            Heard::Request(request) => {
                standby.note(&request);
                let is_allowed = keeper.hear(request, &mut || standby.reassure());
                listener.answer(&request, is_allowed);
            }
            Heard::Nothing => {}
            Heard::End => return keeper.end(),
        }
    }
}
