//! Surviving a bug long enough to report it.

use std::panic::{self, AssertUnwindSafe};
use std::sync;

use crate::error::{Error, ErrorCode, Result};

/// Turns a panic into an error like any other, so that `--json` and the exit code still hold.
pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static REPORT: sync::Mutex<String> = sync::Mutex::new(String::new());
    let report = || REPORT.lock().unwrap_or_else(sync::PoisonError::into_inner);
    panic::set_hook(Box::new(move |panic| *report() = panic.to_string().replace('\n', " ")));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let report = report();
        Err(Error::new(ErrorCode::Internal, format!("a bug in ckpt: {report}"))
            .hint("`ckpt verify` checks what is stored; please report this"))
    })
}
