//! What a watcher needs: a system that reports every change, and a socket to be asked on.
//!
//! Only Linux has the first. macOS and Windows do not promise that earlier changes are reported before
//! a later one, so a watcher there can start a scan, but cannot stand in for one.

/// Whether each folder needs a watch of its own. Otherwise one covers the tree.
pub const WATCHES_EACH_FOLDER: bool = cfg!(target_os = "linux");

#[cfg(not(target_os = "linux"))]
pub use elsewhere::*;
#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::{self, Permissions};
    use std::io::{self, Read, Write};
    use std::net::Shutdown;
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::net::{UnixListener, UnixStream};
    use std::path::Path;
    use std::thread;
    use std::time::Duration;

    use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

    use crate::sys::mounts::mount_points_below;
    use crate::sys::unix::Folder;

    /// The magic numbers of ext2 to ext4, XFS, Btrfs, F2FS, ZFS, bcachefs, tmpfs and overlayfs. On a
    /// network file system or FUSE, a change can come from where this kernel does not see it.
    const LOCAL: [u32; 8] = [
        0xEF53,
        0x5846_5342,
        0x9123_683E,
        0xF2F5_2010,
        0x2FC1_2FC1,
        0xCA45_1A4E,
        0x0102_1994,
        0x794C_7630,
    ];
    const MAX_MESSAGE: u64 = 256 << 20;
    /// A client that is stopped halfway keeps the others waiting for this long.
    const SERVERS_PATIENCE: Duration = Duration::from_secs(1);

    /// Whether the files in `folder` may be kept by another machine.
    pub fn may_be_remote(folder: &Path) -> bool {
        !rustix::fs::statfs(folder).is_ok_and(|found| LOCAL.contains(&(found.f_type as u32)))
    }

    pub fn reports_every_change(root: &Path) -> bool {
        !may_be_remote(root) && mount_points_below(root).is_empty()
    }

    /// Gives up when the other side has been silent for `patience`.
    pub fn ask(
        folder: &Folder,
        name: &str,
        question: &[u8],
        patience: Duration,
    ) -> io::Result<Vec<u8>> {
        // The standard library cannot put a time limit on connecting.
        let socket =
            net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None);
        let stream = UnixStream::from(socket?);
        limit_waits(&stream, patience)?;
        net::connect(&stream, &SocketAddrUnix::new(folder.short_path_to(name))?)?;
        send(&stream, question)?;
        receive(&stream)
    }

    /// Answers one question at a time, on a thread that lasts as long as the process.
    pub fn serve(
        folder: &Folder,
        name: &str,
        answer: impl Fn(&[u8]) -> Option<Vec<u8>> + Send + 'static,
    ) -> io::Result<()> {
        let listener = UnixListener::bind(folder.short_path_to(name))?;
        fs::set_permissions(folder.short_path_to(name), Permissions::from_mode(0o600))?;
        let attend = move |stream: UnixStream| {
            limit_waits(&stream, SERVERS_PATIENCE)?;
            send(&stream, &answer(&receive(&stream)?).unwrap_or_default())
        };
        // A client that gets no answer does without one.
        let accept = move || listener.incoming().flatten().for_each(|stream| drop(attend(stream)));
        thread::Builder::new().spawn(accept).map(drop)
    }

    fn limit_waits(stream: &UnixStream, patience: Duration) -> io::Result<()> {
        stream.set_read_timeout(Some(patience))?;
        stream.set_write_timeout(Some(patience))
    }

    fn send(mut stream: &UnixStream, message: &[u8]) -> io::Result<()> {
        stream.write_all(message)?;
        stream.shutdown(Shutdown::Write)
    }

    fn receive(stream: &UnixStream) -> io::Result<Vec<u8>> {
        let mut message = Vec::new();
        stream.take(MAX_MESSAGE).read_to_end(&mut message)?;
        Ok(message)
    }
}

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use std::io;
    use std::path::Path;
    use std::time::Duration;

    use crate::sys::Folder;

    pub fn may_be_remote(_folder: &Path) -> bool {
        false
    }

    pub fn reports_every_change(_root: &Path) -> bool {
        false
    }

    pub fn ask(_: &Folder, _: &str, _: &[u8], _: Duration) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn serve(_: &Folder, _: &str, _: impl Fn(&[u8]) -> Option<Vec<u8>>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
