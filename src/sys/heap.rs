/// Has the heap grow in large steps. glibc otherwise grows a thread's by a system call a page,
/// which is a tenth of the time to parse a long file.
#[allow(unsafe_code, reason = "no safe call tunes the allocator")]
pub fn expect_many_allocations() {
    // SAFETY: it sets a number, under the allocator's own lock.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let _ = unsafe { libc::mallopt(libc::M_TOP_PAD, 4 << 20) };
}
