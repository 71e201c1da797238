//! What is the same everywhere, given each system's own parts.

use std::ffi::OsString;
use std::fs::{self, File};
use std::sync::LazyLock;
use std::{env, io, path};

use bstr::ByteSlice;
use uuid::Uuid;

/// A variable of the environment, if it has a value. Workflows and hosts' settings pass on one that is not set
/// as empty, or as their own `${NAME}`.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| {
        let value = value.as_encoded_bytes();
        !value.trim_ascii().is_empty() && !value.starts_with(b"${")
    })
}

pub fn text_variable(name: &str) -> Option<String> {
    Some(variable(name)?.to_string_lossy().into_owned())
}

/// Whether the user types into `sh` or its kin, and not into PowerShell or `cmd`. Git Bash names itself.
pub fn has_unix_shell() -> bool {
    !cfg!(windows) || variable("MSYSTEM").is_some()
}

/// A path or a glob with `/` between its names, which every system and every shell takes.
pub fn with_slashes(path: impl AsRef<[u8]>) -> Vec<u8> {
    path.as_ref().replace(path::MAIN_SEPARATOR_STR, "/")
}

/// Whether this process was started from a terminal, wherever its input and output lead.
pub fn has_terminal() -> bool {
    File::open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" }).is_ok()
}

/// In memory where the system has such files, so that no folder has to be writable.
pub fn anonymous_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::memfd_create("ckpt", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    #[cfg(not(target_os = "linux"))]
    tempfile::tempfile()
}

/// What tells this start of the system from every other: Linux's own id for it, or else its time.
pub fn boot_id() -> &'static str {
    static ID: LazyLock<String> = LazyLock::new(|| {
        #[cfg(debug_assertions)]
        if let Ok(id) = env::var("CKPT_TEST_BOOT") {
            return id;
        }
        match fs::read_to_string("/proc/sys/kernel/random/boot_id") {
            Ok(id) => id.trim_end().to_owned(),
            // Where nothing tells, each command counts as the first after a restart.
            Err(_) => sysinfo::System::boot_time()
                .map_or_else(|_| Uuid::new_v4().to_string(), |time| time.to_string()),
        }
    });
    &ID
}

/// Windows works the time out from how long it has been up, so that wavers.
pub fn is_this_boot(id: &str) -> bool {
    const WAVERING_SECONDS: u64 = 3;
    match [id, boot_id()].map(str::parse::<u64>) {
        [Ok(then), Ok(now)] => then.abs_diff(now) <= WAVERING_SECONDS,
        _ => id == boot_id(),
    }
}
