//! A job object: a process and all that it starts, even once their parents are gone.

#![allow(unsafe_code, reason = "the standard library has none of these calls")]

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::{io, ptr};

use windows_sys::Win32::Foundation::{FALSE, HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

use super::errors::succeeded;

/// Its processes outlive it, as a daemon outlives the command that started it.
pub struct Job(OwnedHandle);

impl Job {
    pub fn new() -> io::Result<Self> {
        // SAFETY: with no attributes and no name, the call returns a new handle or none.
        let job = unsafe { owned(CreateJobObjectW(ptr::null(), ptr::null())) }?;
        // A program that asks to start a process outside the job would otherwise fail to start it.
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        let (start, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
        let class = JobObjectExtendedLimitInformation;
        // SAFETY: the call reads `size` bytes of the type that goes with the class.
        succeeded(unsafe { SetInformationJobObject(job.as_raw_handle(), class, start, size) })?;
        Ok(Self(job))
    }

    /// The process is held still until it is in the job, so that nothing it starts is missed.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut child = command.creation_flags(CREATE_SUSPENDED).spawn()?;
        // SAFETY: both handles are open.
        let joined =
            unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), child.as_raw_handle()) };
        succeeded(joined).and_then(|()| resume(child.id())).inspect_err(|_| drop(child.kill()))?;
        Ok(child)
    }

    pub fn is_empty(&self) -> bool {
        let mut count = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (start, size) = ((&raw mut count).cast(), size_of_val(&count) as u32);
        let (job, class) = (self.0.as_raw_handle(), JobObjectBasicAccountingInformation);
        // SAFETY: the call writes `size` bytes of the type that goes with the class.
        unsafe { QueryInformationJobObject(job, class, start, size, ptr::null_mut()) };
        count.ActiveProcesses == 0
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

/// The standard library keeps the handle of a child's first thread to itself.
fn resume(process: u32) -> io::Result<()> {
    let mut entry =
        THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: each handle is new and stays open while it is used, and `entry` states its own size.
    unsafe {
        let threads = owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        succeeded(Thread32First(threads.as_raw_handle(), &mut entry))?;
        loop {
            if entry.th32OwnerProcessID == process {
                let thread = owned(OpenThread(THREAD_SUSPEND_RESUME, FALSE, entry.th32ThreadID))?;
                match ResumeThread(thread.as_raw_handle()) {
                    // A virus scanner's thread, which was never held.
                    0 => {}
                    u32::MAX => return Err(io::Error::last_os_error()),
                    _ => return Ok(()),
                }
            }
            succeeded(Thread32Next(threads.as_raw_handle(), &mut entry))?;
        }
    }
}

/// # Safety
///
/// `handle` must be the result of the call just made, and have no other owner.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and the caller vouches for the rest.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
