//! One system call that waits for its answer, and what it is about to do.

use std::path::Path;
use std::{fs, io};

use bstr::ByteSlice;

use super::forms::{Form, Name, WRITING, form_of};
use super::resolve::Location::{self, At, Behind};
use super::resolve::Standpoint;
use crate::sys::tracing::vocabulary::{Act, Attempt, Renaming};

#[derive(Clone, Copy)]
pub struct Request(pub(super) libc::seccomp_notif);

impl Request {
    /// `None` if it changes no file that this process can reach, or is going to fail.
    pub fn attempt(&self) -> io::Result<Option<Attempt>> {
        let is_its_own_failure = |error: &io::Error| {
            use libc::{EFAULT, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR, ESRCH};
            let code = error.raw_os_error();
            matches!(code, Some(EFAULT | ELOOP | ENAMETOOLONG | ENOENT | ENOTDIR | ESRCH))
        };
        self.decode()
            .or_else(|error| if is_its_own_failure(&error) { Ok(None) } else { Err(error) })
    }

    fn decode(&self) -> io::Result<Option<Attempt>> {
        let Some(form) = form_of(self.0.data.nr.into()) else { return Ok(None) };
        let arguments = self.0.data.args;
        let (act, name, follows) = match form {
            Form::Direct(act, name) => (Some(act), name, false),
            Form::Following(act, name) => (Some(act), name, true),
            Form::Truncate(name) => (Some(Act::Truncate(arguments[1])), name, true),
            Form::SetTimes => (Some(Act::SetTimes), Name::At(0), arguments[3] == 0),
            Form::Open(name, flags) => opening(name, arguments[flags] as i32),
            Form::OpenHow => {
                let mut flags = [0; 4];
                self.read(arguments[2], &mut flags)?;
                opening(Name::At(0), i32::from_ne_bytes(flags))
            }
            Form::Rename(from, to, flags) => {
                let how = match flags.map_or(0, |at| arguments[at] as u32) {
                    libc::RENAME_NOREPLACE => Renaming::UnlessTaken,
                    libc::RENAME_EXCHANGE => Renaming::Exchanging,
                    _ => Renaming::Replacing,
                };
                return Ok(match [self.locate(from, false)?, self.locate(to, false)?] {
                    [Some(At(from)), Some(At(to))] => Some(Attempt::Rename { from, to, how }),
                    [Some(Behind(name)), _] | [_, Some(Behind(name))] => Some(Attempt::Miss(name)),
                    _ => None,
                });
            }
            Form::Link(from, to, flags) => {
                let follows =
                    flags.is_some_and(|at| arguments[at] as i32 & libc::AT_SYMLINK_FOLLOW != 0);
                return Ok(match [self.locate(from, follows)?, self.locate(to, false)?] {
                    [Some(Behind(name)), _] | [_, Some(Behind(name))] => Some(Attempt::Miss(name)),
                    [Some(At(from)), Some(At(to))] => Some(Attempt::Link { from: Some(from), to }),
                    [None, Some(At(to))] => Some(Attempt::Link { from: None, to }),
                    [_, None] => None,
                });
            }
            // A process that cannot be read has changed no file by this.
            Form::Run => {
                let path = self.text_at(arguments[0]).unwrap_or_default();
                return Ok(path.rsplit_str("/").next().map(|name| Attempt::Run(name.to_vec())));
            }
        };
        let Some(act) = act else { return Ok(None) };
        Ok(self.locate(name, follows)?.map(|location| match location {
            At(path) => Attempt::Change(act, path),
            Behind(name) => Attempt::Miss(name),
        }))
    }

    fn locate(&self, name: Name, follows: bool) -> io::Result<Option<Location>> {
        let (standpoint, arguments) = (Standpoint(self.thread()), self.0.data.args);
        let (folder, path) = match name {
            Name::Path(at) => (libc::AT_FDCWD, self.text_at(arguments[at])?),
            Name::At(at) => (arguments[at] as i32, self.text_at(arguments[at + 1])?),
            Name::Descriptor(at) => (arguments[at] as i32, Vec::new()),
        };
        standpoint.locate(folder, &path, follows)
    }

    /// Most paths are short, and the page after one may not be there.
    fn text_at(&self, mut address: u64) -> io::Result<Vec<u8>> {
        const STEP: u64 = 256;
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let (start, length) = (text.len(), STEP - address % STEP);
            text.resize(start + length as usize, 0);
            self.read(address, &mut text[start..])?;
            if let Some(end) = text[start..].find_byte(0) {
                text.truncate(start + end);
                return Ok(text);
            }
            address = address.wrapping_add(length);
        }
        Err(io::Error::from_raw_os_error(libc::ENAMETOOLONG))
    }

    #[allow(unsafe_code, reason = "no safe call reads another process's memory")]
    fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let own = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let other = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        // SAFETY: it writes only to `buffer`, and the kernel checks the other address.
        let length = unsafe { libc::process_vm_readv(self.0.pid as i32, &own, 1, &other, 1, 0) };
        if length < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    pub fn thread(&self) -> u32 {
        self.0.pid
    }

    /// The kernel counts a filter's requests, from a random number on.
    pub fn serial(&self) -> u64 {
        self.0.id
    }

    /// After its answer. The system says which call a thread waits in, but not what a running one does.
    pub fn may_be_under_way(&self) -> bool {
        let state = fs::read_to_string(format!("/proc/{}/syscall", self.thread()));
        state.is_ok_and(|state| {
            state.starts_with("running") || state.starts_with(&format!("{} ", self.0.data.nr))
        })
    }

    /// Whether its thread waits for something other than a disk.
    pub fn is_asleep(&self) -> bool {
        let stat = fs::read(format!("/proc/{}/stat", self.thread())).unwrap_or_default();
        stat.rsplit_once_str(") ").is_some_and(|(_, fields)| fields.starts_with(b"S"))
    }

    /// The id of the process that its thread is in.
    pub fn process(&self) -> Option<u32> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.thread())).ok()?;
        status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()
    }

    pub fn is_from(&self, process: u32) -> bool {
        Path::new(&format!("/proc/{process}/task/{}", self.thread())).exists()
    }
}

/// What opening `name` with `flags` does, and whether it follows a symlink there.
fn opening(name: Name, flags: i32) -> (Option<Act>, Name, bool) {
    let has = |all| flags & all == all;
    let is_exclusive = has(libc::O_CREAT | libc::O_EXCL);
    let act = match () {
        () if flags & WRITING == 0 || has(libc::O_PATH) || has(libc::O_TMPFILE) => None,
        () if is_exclusive || flags & WRITING == libc::O_CREAT => {
            Some(Act::Create { is_folder: false })
        }
        () if has(libc::O_TRUNC) => Some(Act::Truncate(0)),
        () if has(libc::O_APPEND) => Some(Act::Append),
        () => Some(Act::Write),
    };
    (act, name, !is_exclusive && !has(libc::O_NOFOLLOW))
}
