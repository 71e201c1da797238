//! A progress bar, for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::project::{Progress, Project};

const PATIENCE: Duration = Duration::from_millis(300);

static BAR: OnceLock<ProgressBar> = OnceLock::new();

pub fn attach(project: &mut Project) {
    if !io::stderr().is_terminal() {
        return;
    }
    let started = Instant::now();
    project.on_progress = Some(Box::new(move |progress| {
        if matches!(progress, Progress::Done) {
            clear();
        } else if started.elapsed() >= PATIENCE {
            draw(BAR.get_or_init(ProgressBar::no_length), progress);
        }
    }));
}

fn draw(bar: &ProgressBar, progress: Progress) {
    let (verb, done, total) = match progress {
        Progress::Capturing { files, expected } => ("capturing", files, expected),
        Progress::Restoring { files, total } => ("restoring", files, total),
        Progress::Done => return,
    };
    // The size of a tree is not known until it has been captured once.
    let total = (total >= done).then_some(total as u64);
    if bar.is_finished() || bar.message() != verb || bar.length() != total {
        let template = if total.is_some() {
            "{msg} {wide_bar} {pos}/{len}"
        } else {
            "{msg} {spinner} {pos} files"
        };
        bar.reset();
        bar.set_style(ProgressStyle::with_template(template).unwrap_or(bar.style()));
        total.map_or_else(|| bar.unset_length(), |total| bar.set_length(total));
        bar.set_message(verb);
    }
    bar.set_position(done as u64);
}

/// Gives the line back before anything else is printed.
pub fn clear() {
    BAR.get().into_iter().for_each(ProgressBar::finish_and_clear);
}
