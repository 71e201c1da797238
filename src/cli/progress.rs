//! A progress bar, for work that turns out to be long.
//!
//! It is drawn here because an estimate of the time left would link the maths library, and loading
//! that slows every start.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::project::{Progress, Project};

const PATIENCE: Duration = Duration::from_millis(300);
const FRAME: Duration = Duration::from_millis(100);
const WIDTH: usize = 20;

/// When the bar that is on the screen was drawn, and how long it is.
fn shown() -> MutexGuard<'static, Option<(Instant, usize)>> {
    static SHOWN: Mutex<Option<(Instant, usize)>> = Mutex::new(None);
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn attach(project: &mut Project) {
    if !io::stderr().is_terminal() {
        return;
    }
    let started = Instant::now();
    project.on_progress = Some(Box::new(move |progress| match progress {
        Progress::Done => clear(),
        _ if started.elapsed() < PATIENCE => {}
        Progress::Capturing { files, expected } => draw("capturing", files, expected),
        Progress::Restoring { files, total } => draw("restoring", files, total),
    }));
}

fn draw(verb: &str, done: usize, total: usize) {
    let mut shown = shown();
    if shown.is_some_and(|(drawn, _)| drawn.elapsed() < FRAME) {
        return;
    }
    // The size of a tree is not known until it has been captured once.
    let line = match (done * WIDTH).checked_div(total).filter(|_| done <= total) {
        Some(filled) => format!("{verb} [{:WIDTH$}] {done}/{total}", "#".repeat(filled)),
        None => format!("{verb} {done} files"),
    };
    let length = shown.map_or(0, |(_, length)| length).max(line.len());
    let _ = write!(io::stderr(), "\r{line:length$}");
    *shown = Some((Instant::now(), length));
}

/// Gives the line back before anything else is printed.
pub fn clear() {
    if let Some((_, length)) = shown().take() {
        let _ = write!(io::stderr(), "\r{:length$}\r", "");
    }
}
