//! The seam where tests stop the program. A release build has empty functions here.

use std::fs::File;
use std::io;

/// Called before every write, sync, rename and removal.
///
/// `CKPT_TEST_FAULT=kill:N` ends the process at the Nth call with nothing cleaned up, `error:N`
/// fails that call as a full disk would, and `panic:N` panics there. With `full:N` the disk stays
/// full: the Nth call and every later one fail if they need space. Each says `injected fault` on
/// stderr at the Nth call, so a test finds the number of boundaries by raising N until none is hit.
/// `script:N` fails nothing: it runs `CKPT_TEST_SCRIPT` there, as another process might.
pub fn boundary(operation: &str) -> io::Result<()> {
    inject(operation, || ())
}

/// The boundary before a write. The one that fills the disk gets half of its bytes in.
pub fn write_boundary(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    inject("write", || drop(io::Write::write_all(&mut file, &bytes[..bytes.len() / 2])))
}

#[cfg(debug_assertions)]
fn inject(operation: &str, use_last_space: impl FnOnce()) -> io::Result<()> {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    const NEED_SPACE: [&str; 6] = ["create", "write", "mkdir", "symlink", "sync", "sync folder"];
    static PASSED: AtomicUsize = AtomicUsize::new(0);
    static FAULT: LazyLock<Option<(String, usize)>> = LazyLock::new(|| {
        let fault = std::env::var("CKPT_TEST_FAULT").ok()?;
        let (kind, at) = fault.split_once(':')?;
        Some((kind.to_owned(), at.parse().ok()?))
    });

    let Some((kind, at)) = &*FAULT else { return Ok(()) };
    let call = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
    if call == *at {
        eprintln!("injected fault: {kind} at {operation}");
        match kind.as_str() {
            "kill" => std::process::exit(137),
            "panic" => panic!("injected fault"),
            "full" => use_last_space(),
            "script" => {
                std::process::Command::new("sh")
                    .args(["-c", r#"eval "$CKPT_TEST_SCRIPT""#])
                    .status()?;
                return Ok(());
            }
            _ => {}
        }
    }
    let fails = match kind.as_str() {
        "full" => call >= *at && NEED_SPACE.contains(&operation),
        _ => call == *at,
    };
    if fails { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
}

#[cfg(not(debug_assertions))]
fn inject(_operation: &str, _use_last_space: impl FnOnce()) -> io::Result<()> {
    Ok(())
}
