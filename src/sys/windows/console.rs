//! The console's modes, and its ways of telling a process to stop.

#![allow(unsafe_code, reason = "the standard library has none of these calls")]

use std::os::windows::io::{AsRawHandle, RawHandle};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{io, thread};

use windows_sys::Win32::Foundation::{FALSE, TRUE};
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, GetConsoleMode, SetConsoleCtrlHandler, SetConsoleMode,
};

use super::errors::succeeded;

static LAST_ACT: OnceLock<fn()> = OnceLock::new();
static WAS_STOPPED: AtomicBool = AtomicBool::new(false);

/// Has another thread call `last_act` when this process is told to stop, which it then does.
pub fn before_stopping(last_act: fn()) -> io::Result<()> {
    extern "system" fn act(_event: u32) -> i32 {
        LAST_ACT.get().inspect(|last_act| last_act());
        FALSE
    }
    LAST_ACT.set(last_act).map_or(Ok(()), |()| handle_with(act))
}

/// From here on a request to stop is only noted. The console makes it of every child as well.
pub fn outlast_stops() -> io::Result<()> {
    extern "system" fn note(event: u32) -> i32 {
        WAS_STOPPED.store(true, SeqCst);
        if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
            return TRUE;
        }
        // The window is closing. The process ends once this returns, or else in five seconds.
        loop {
            thread::park();
        }
    }
    handle_with(note)
}

pub fn was_stopped() -> bool {
    WAS_STOPPED.load(SeqCst)
}

fn handle_with(handler: extern "system" fn(u32) -> i32) -> io::Result<()> {
    // SAFETY: the handler is a safe function, which the system calls on a thread of its own.
    succeeded(unsafe { SetConsoleCtrlHandler(Some(handler), TRUE) })
}

fn streams() -> [RawHandle; 2] {
    [io::stdin().as_raw_handle(), io::stdout().as_raw_handle()]
}

/// The modes of those standard streams that are a console.
pub struct Modes([Option<u32>; 2]);

impl Modes {
    pub fn now() -> Self {
        Self(streams().map(|stream| {
            let mut mode = 0;
            // SAFETY: the call only fills `mode` in, and fails for a handle that is no console.
            (unsafe { GetConsoleMode(stream, &mut mode) } != 0).then_some(mode)
        }))
    }

    pub fn restore(&self) {
        for (stream, mode) in streams().into_iter().zip(self.0) {
            // SAFETY: the standard streams stay open.
            mode.inspect(|&mode| _ = unsafe { SetConsoleMode(stream, mode) });
        }
    }
}
