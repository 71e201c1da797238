//! Testing the Windows binary from here, as `.ci/windows` does. To it, `/` is the drive `Z:`.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use serde_json::Value;

/// The script that starts it, if that is the binary under test.
pub fn launcher() -> Option<PathBuf> {
    std::env::var_os("CKPT_TEST_WINE").map(PathBuf::from)
}

/// A Windows program has no signals, so one that ends it is Wine's own, and says nothing of ckpt. Wine's server
/// kills a process that takes half a second to exit. `.ci/windows` runs a test again if it fails after this line.
pub fn report_signal(status: ExitStatus) {
    let by_shell = status.code().filter(|code| (129..160).contains(code)).map(|code| code - 128);
    if let Some(signal) = status.signal().or(by_shell).filter(|_| launcher().is_some()) {
        eprintln!("Wine's process was ended by signal {signal}");
    }
}

/// The permission bits to compare.
pub fn kept_of_mode(found: &Metadata) -> u32 {
    if launcher().is_some() && found.is_dir() { 0o755 } else { mode(found.mode() & 0o7777) }
}

/// An event as a host on Windows sends it: with a byte order mark, and with drive letters and backslashes in the
/// paths below `base`. Cursor names its roots as `/z:/…`.
pub fn event(payload: &[u8], base: &Path) -> Vec<u8> {
    fn respell(value: &mut Value, base: &str) {
        match value {
            Value::String(path) if path.starts_with(base) => {
                *path = format!("Z:{}", path.replace('/', "\\"))
            }
            Value::Array(values) => values.iter_mut().for_each(|value| respell(value, base)),
            Value::Object(fields) => fields.values_mut().for_each(|value| respell(value, base)),
            _ => {}
        }
    }
    let Ok(mut event) = serde_json::from_slice::<Value>(payload) else { return payload.to_vec() };
    if let Some(Value::String(root)) = event.pointer_mut("/workspace_roots/0") {
        root.insert_str(0, "/z:");
    }
    respell(&mut event, base.to_str().unwrap());
    format!("\u{feff}{event}").into_bytes()
}

/// `text` with each path on `Z:` as this system spells it, also inside JSON.
pub fn with_own_paths(text: &str) -> String {
    let mut parts = text.split("Z:");
    let mut respelled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (path, rest) = part.split_at(part.find([' ', '"', '\n']).unwrap_or(part.len()));
        respelled += &path.replace(r"\\", "/").replace('\\', "/");
        respelled += rest;
    }
    respelled
}

/// The URL of a remote in `folder`.
pub fn url_of(folder: &Path) -> String {
    format!("file://{}{}", launcher().map_or("", |_| "/Z:"), folder.display())
}

/// Of a file's `mode`, Windows keeps only whether it is read-only.
pub fn mode(mode: u32) -> u32 {
    launcher().map_or(mode, |_| 0o444 | mode & 0o200)
}
