//! The seam where tests watch what reaches the disk. A release build has an empty function here.

use std::io;

use serde::Serialize;

/// A change that has been made. Files and folders go by their inodes.
#[derive(Serialize)]
pub enum Event<'a> {
    /// A file was opened for writing, which may have created it.
    Open {
        folder: u64,
        name: &'a [u8],
        inode: u64,
        mode: u32,
    },
    Mkdir {
        folder: u64,
        name: &'a [u8],
        inode: u64,
        mode: u32,
    },
    Symlink {
        folder: u64,
        name: &'a [u8],
        target: &'a [u8],
    },
    Rename {
        folder: u64,
        name: &'a [u8],
        new_folder: u64,
        new_name: &'a [u8],
    },
    Exchange {
        folder: u64,
        name: &'a [u8],
        new_folder: u64,
        new_name: &'a [u8],
    },
    /// The name may have been gone already.
    Remove {
        folder: u64,
        name: &'a [u8],
    },
    Write {
        inode: u64,
        end: u64,
        bytes: &'a [u8],
    },
    Truncate {
        inode: u64,
        length: u64,
    },
    Chmod {
        inode: u64,
        mode: u32,
    },
    Sync {
        inode: u64,
    },
    /// The drive has it, and it is durable after the next [`Self::Barrier`].
    Flush {
        inode: u64,
    },
    Barrier,
}

/// With `CKPT_TEST_TRACE=FILE`, appends the event to that file as a line of JSON.
#[cfg(debug_assertions)]
pub fn record<'a>(event: impl FnOnce() -> io::Result<Event<'a>>) -> io::Result<()> {
    use std::io::Write;

    let Some(path) = std::env::var_os("CKPT_TEST_TRACE") else { return Ok(()) };
    let line = serde_json::to_string(&event()?)? + "\n";
    // One append, so that the lines of several threads or processes never mix.
    std::fs::File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())
}

#[cfg(not(debug_assertions))]
pub fn record<'a>(_event: impl FnOnce() -> io::Result<Event<'a>>) -> io::Result<()> {
    Ok(())
}
