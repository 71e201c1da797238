//! Whether a file is open for writing in any process.

use std::fs::File;

/// A writable memory map counts as open. Linux tells by refusing a read lease, and only tells the
/// file's owner or root. The lease is given back at once.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "no safe call takes a lease")]
pub fn is_open_for_writing(file: &File) -> bool {
    use std::io;
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    /// NFS and SMB refuse a lease for reasons of their own.
    const NETWORK: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];

    // SAFETY: these commands take a number, and the descriptor is open.
    let control =
        |command, number: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, number) };
    // A writer that comes during the lease raises a signal. The usual one would end this process.
    if control(F_SETSIG, libc::SIGURG) != 0 {
        return false;
    }
    if control(libc::F_SETLEASE, libc::F_RDLCK) == 0 {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return false;
    }
    io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
        && rustix::fs::fstatfs(file).is_ok_and(|system| !NETWORK.contains(&(system.f_type as u32)))
}

/// This system does not tell.
#[cfg(not(target_os = "linux"))]
pub fn is_open_for_writing(_file: &File) -> bool {
    false
}
