//! Win32's way of failing.

use std::time::Duration;
use std::{io, thread};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, WIN32_ERROR};

pub fn is_any(error: &io::Error, codes: &[WIN32_ERROR]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&code.cast_unsigned()))
}

/// For a call that returns zero on failure.
pub fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Virus scanners and indexers hold each new file for a moment, and lock everyone else out.
pub fn patiently<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    for millis in [1, 10, 50, 200] {
        match attempt() {
            Err(error) if is_any(&error, &[ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED]) => {
                thread::sleep(Duration::from_millis(millis));
            }
            result => return result,
        }
    }
    attempt()
}
