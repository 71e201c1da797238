//! A system that does not tell what a process is about to do. No value of these types exists.

use std::io::{self, PipeReader};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::vocabulary::{Attempt, Heard};
use crate::sys::Stat;

pub enum Listener {}
#[derive(Clone, Copy)]
pub enum Request {}
pub enum Standby {}

fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::other("only Linux on x86-64 and ARM64 tells what a process changes"))
}

impl Listener {
    pub fn for_this_thread(_may_restrict: bool) -> io::Result<Self> {
        unsupported()
    }

    pub fn is_restricting(&self) -> bool {
        match *self {}
    }

    pub fn next(&self, _wait: Duration, _end: &PipeReader) -> Heard<Request> {
        match *self {}
    }

    pub fn answer(&self, _request: &Request, _is_allowed: bool) {
        match *self {}
    }
}

impl Request {
    pub fn attempt(&self) -> io::Result<Option<Attempt>> {
        match *self {}
    }

    pub fn thread(&self) -> u32 {
        match *self {}
    }

    pub fn serial(&self) -> u64 {
        match *self {}
    }

    pub fn is_asleep(&self) -> bool {
        match *self {}
    }

    pub fn may_be_under_way(&self) -> bool {
        match *self {}
    }

    pub fn process(&self) -> Option<u32> {
        match *self {}
    }

    pub fn is_from(&self, _process: u32) -> bool {
        match *self {}
    }
}

impl Standby {
    pub fn start(_command: Command, listener: &Listener) -> io::Result<Self> {
        match *listener {}
    }

    pub fn note(&mut self, _request: &Request) {
        match *self {}
    }

    pub fn reassure(&mut self) {
        match *self {}
    }

    pub fn has_stepped_in(&mut self) -> bool {
        match *self {}
    }
}

pub fn stand_by(_patience: Duration) -> io::Result<()> {
    unsupported()
}

pub fn stat_at(_path: &Path) -> io::Result<Stat> {
    unsupported()
}
