//! A second process, which puts the project back at once if the bisect is killed.

use std::process::{Child, Command, Stdio};
use std::{env, io};

use crate::error::{Context, Result};
use crate::project::Project;
use crate::sys;
use crate::turn::{Access, notices, open};

pub struct Guardian(Child);

impl Guardian {
    pub fn start(project: &Project) -> Result<Self> {
        let started = env::current_exe().and_then(|program| {
            let mut command = Command::new(program);
            command.args(["bisect", "--guard", "--root"]).arg(project.root());
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            #[cfg(debug_assertions)]
            command.env_remove("CKPT_TEST_FAULT").env_remove("CKPT_TEST_TRACE");
            sys::detach(&mut command);
            command.spawn()
        });
        started.map(Self).doing("start it", "the process that guards the bisect")
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        // If it lives on, it finds nothing to put back.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// `ckpt bisect --guard`. Its input ends when the bisect does, and opening the store does the rest.
pub fn stand_guard(project: &Project) {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    let failure = open::if_any(project, Access::Write).err().map(|error| error.to_string());
    for message in project.take_warnings().into_iter().chain(failure) {
        notices::post(project, &message);
    }
}
