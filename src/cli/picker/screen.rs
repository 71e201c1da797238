//! Borrowing the terminal, and giving it back however the picker ends.

use std::io::{self, Stdout, Write};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};

use crate::sys;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Dropping it gives the terminal back, which covers errors and panics.
pub struct Screen {
    pub terminal: Terminal<CrosstermBackend<Stdout>>,
}

impl Screen {
    pub fn take() -> io::Result<Self> {
        // A thread of its own answers even while the picker waits for a lock or a dead terminal.
        sys::before_stopping(|| {
            let mut out = io::stdout().lock();
            give_back(&mut out);
            // Held to the end, so that no frame is drawn over the shell.
            mem::forget(out);
        })?;

        let screen = Self { terminal: Terminal::new(CrosstermBackend::new(io::stdout()))? };
        let mut out = io::stdout().lock();
        IS_TAKEN.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()?;
        execute!(out, EnterAlternateScreen)?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back(&mut io::stdout().lock());
    }
}

/// If this fails, the terminal is gone.
fn give_back(out: &mut impl Write) {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(out, LeaveAlternateScreen, cursor::Show);
    }
}
