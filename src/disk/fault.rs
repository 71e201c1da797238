//! The seam where tests stop the program. A release build has an empty function here.

use std::io;

/// Called before every write, sync, rename and removal.
///
/// `CKPT_TEST_FAULT=kill:N` ends the process at the Nth call with nothing cleaned up, and
/// `error:N` fails that call as a full disk would, and `panic:N` panics there. Each says
/// `injected fault` on stderr, so a test finds the number of boundaries by raising N until none
/// is hit.
#[cfg(debug_assertions)]
pub fn boundary(operation: &str) -> io::Result<()> {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    static PASSED: AtomicUsize = AtomicUsize::new(0);
    static FAULT: LazyLock<Option<(String, usize)>> = LazyLock::new(|| {
        let fault = std::env::var("CKPT_TEST_FAULT").ok()?;
        let (kind, at) = fault.split_once(':')?;
        Some((kind.to_owned(), at.parse().ok()?))
    });

    let Some((kind, at)) = &*FAULT else { return Ok(()) };
    if PASSED.fetch_add(1, Ordering::Relaxed) + 1 != *at {
        return Ok(());
    }
    eprintln!("injected fault: {kind} at {operation}");
    if kind == "kill" {
        std::process::exit(137);
    }
    assert!(kind != "panic", "injected fault");
    Err(io::ErrorKind::StorageFull.into())
}

#[cfg(not(debug_assertions))]
pub fn boundary(_operation: &str) -> io::Result<()> {
    Ok(())
}
