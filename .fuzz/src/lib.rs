//! A limit on single allocations.
//!
//! libFuzzer's `-malloc_limit_mb` does nothing without a sanitizer, and stable Rust has none. So
//! this stands in front of glibc's allocator, where it also sees what zstd asks for.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Room for the largest zstd window that a pack may ask for.
const MAX_ALLOCATION: usize = 16 << 20;

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Runs `target` under the limit, which libFuzzer's own tables would exceed.
pub fn frugally(target: impl FnOnce()) {
    LIMIT.store(MAX_ALLOCATION, Relaxed);
    target();
    LIMIT.store(usize::MAX, Relaxed);
}

fn allowed(size: usize) -> usize {
    if size > LIMIT.load(Relaxed) {
        eprintln!("an allocation of {size} bytes is over the limit");
        std::process::abort();
    }
    size
}

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut c_void;
    safe fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(block: *mut c_void, size: usize) -> *mut c_void;
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut c_void {
    __libc_malloc(allowed(size))
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    __libc_calloc(1, allowed(count.saturating_mul(size)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller keeps `realloc`'s contract, which is the same.
    unsafe { __libc_realloc(block, allowed(size)) }
}
