//! From a path as a traced thread means it to the same file as this process names it.
//!
//! The kernel does the walking, from the thread's own root and folders. In a sandbox those lie in another mount
//! namespace, where a file may have another path, or none that this process could use.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags, StatxFlags};
use rustix::io::Errno;

use crate::sys::mounts::same_places;

const MAX_LINKS: usize = 40;
/// These lead to whichever process asks. Each is given with its place in that one's folder in `/proc`.
const OWN_NAMES: [(&str, &str); 6] = [
    ("/proc/self/", ""),
    ("/proc/thread-self/", ""),
    ("/dev/fd/", "fd/"),
    ("/dev/stdin", "fd/0"),
    ("/dev/stdout", "fd/1"),
    ("/dev/stderr", "fd/2"),
];

/// A thread, by its id.
#[derive(Clone, Copy)]
pub struct Standpoint(pub u32);

pub enum Location {
    At(PathBuf),
    /// The way ends at this name, which is no folder.
    Behind(PathBuf),
}

impl Standpoint {
    /// `path` starts from the thread's descriptor `start`. An empty one means what that is open on.
    pub fn locate(
        self,
        start: i32,
        path: &[u8],
        mut follows: bool,
    ) -> io::Result<Option<Location>> {
        let start = if start == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{start}") };
        let (mut start, mut path) = (Start::Link(start), path.to_vec());
        let (mut links, mut location) = (0, Location::At as fn(_) -> _);
        while links < MAX_LINKS {
            if let Some((link, rest)) = own_name(&path) {
                (start, path) = (Start::Link(link), rest);
            }
            let trimmed = path.trim_end_with(|character| character == '/');
            let (way, name) = trimmed.split_at(trimmed.rfind_byte(b'/').map_or(0, |at| at + 1));
            let is_folder = matches!(name, b"" | b"." | b"..");
            let folder = match self.open(&start, if is_folder { &path } else { way }) {
                Err(error) if is_dead_end(&error) && !way.is_empty() => {
                    (path, follows, location) = (way.to_vec(), true, Location::Behind);
                    continue;
                }
                folder => folder?,
            };
            let Some(folder) = folder else { break };
            if is_folder {
                return Ok(self.name_here(&folder)?.map(location));
            }
            match follows.then(|| rustix::fs::readlinkat(&folder, name, Vec::new())) {
                Some(Ok(target)) => (start, path) = (Start::Folder(folder), target.into_bytes()),
                _ => {
                    let way = self.name_here(&folder)?;
                    return Ok(way.map(|way| location(way.join(OsStr::from_bytes(name)))));
                }
            }
            links += 1;
        }
        Ok(None)
    }

    /// `None` if the thread may not go there either.
    fn open(self, start: &Start, path: &[u8]) -> io::Result<Option<OwnedFd>> {
        let walk = |from: &OwnedFd, path: &[u8], how| {
            rustix::fs::openat2(from, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), how)
        };
        let from_root = |path: &[u8]| {
            let root = self.follow("root")?;
            // A rename anywhere, while `..` is walked, has the kernel ask for another try.
            let mut tries = (0..MAX_LINKS).map(|_| walk(&root, path, ResolveFlags::IN_ROOT));
            let walked = tries.find(|walked| !matches!(walked, Err(Errno::AGAIN)));
            io::Result::Ok(walked.unwrap_or(Err(Errno::AGAIN)))
        };
        let opened = if path.starts_with(b"/") {
            from_root(path)?
        } else {
            let start = match start {
                Start::Link(link) => self.follow(link)?,
                Start::Folder(folder) => folder.try_clone()?,
            };
            if path.is_empty() {
                return Ok(Some(start));
            }
            match walk(&start, path, ResolveFlags::NO_SYMLINKS) {
                // A symlink on the way may start from the thread's root, which need not be this process's.
                Err(Errno::LOOP) => {
                    let root = fs::read_link(format!("/proc/{}/root", self.0))?;
                    let start = shown_name(&start)?;
                    let whole =
                        start.strip_prefix(root).unwrap_or(&start).join(OsStr::from_bytes(path));
                    from_root(whole.as_os_str().as_bytes())?
                }
                walked => walked,
            }
        };
        match opened {
            Err(Errno::ACCESS) => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    fn follow(self, link: &str) -> io::Result<OwnedFd> {
        let path = format!("/proc/{}/{link}", self.0);
        Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)
    }

    fn name_here(self, file: &OwnedFd) -> io::Result<Option<PathBuf>> {
        let asked = StatxFlags::INO | StatxFlags::MNT_ID | StatxFlags::NLINK;
        let own = rustix::fs::statx(file, "", AtFlags::EMPTY_PATH, asked)?;
        let identity = (rustix::fs::makedev(own.stx_dev_major, own.stx_dev_minor), own.stx_ino);
        let is_same = |path: &PathBuf| {
            path.symlink_metadata().is_ok_and(|found| (found.dev(), found.ino()) == identity)
        };
        let shown = shown_name(file)?;
        // A pipe or a socket has no path, and a file that was removed has no name left.
        if !shown.is_absolute() || own.stx_nlink == 0 {
            return Ok(None);
        }
        if is_same(&shown) {
            return Ok(Some(shown));
        }
        let theirs = fs::read(format!("/proc/{}/mountinfo", self.0))?;
        let ours = fs::read("/proc/self/mountinfo")?;
        Ok(same_places([&theirs, &ours], own.stx_mnt_id, &shown).into_iter().find(is_same))
    }
}

enum Start {
    /// In the thread's folder in `/proc`.
    Link(String),
    Folder(OwnedFd),
}

fn is_dead_end(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// The link in `/proc` that `path` begins with, and the rest of the path.
fn own_name(path: &[u8]) -> Option<(String, Vec<u8>)> {
    let replace = |(name, place): &(&str, &str)| {
        Some([place.as_bytes(), path.strip_prefix(name.as_bytes())?].concat())
    };
    let below = OWN_NAMES.iter().find_map(replace)?;
    let length = if below.starts_with(b"fd/") { 2 } else { 1 };
    let mut parts: Vec<_> = below.splitn_str(length + 1, "/").collect();
    let rest = parts.split_off(length.min(parts.len())).concat();
    Some((bstr::join("/", parts).to_str_lossy().into_owned(), rest))
}

fn shown_name(file: &OwnedFd) -> io::Result<PathBuf> {
    Path::new(&format!("/proc/self/fd/{}", file.as_raw_fd())).read_link()
}
