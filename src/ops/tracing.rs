//! Putting a command under the tracer.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use crate::disk::{Lock, real_path};
use crate::error::{Context, Result};
use crate::project::Project;
use crate::tracer::{self, Filter, Trace, Tracer};
use crate::tree::test_limit;
use crate::{sys, turn};

const NAME: &str = "the tracer";

/// With `may_restrict`, even though `sudo` then stops working under it.
pub fn filter(may_restrict: bool) -> io::Result<Filter> {
    match test_limit("CKPT_TEST_UNTRACED") {
        Some(1) => Err(io::Error::other("a test has turned that off")),
        _ => Filter::install(may_restrict),
    }
}

/// What its bursts are labelled with. Its arguments may hold a secret.
pub fn name_of(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name();
    program.unwrap_or(OsStr::new("a command")).display().to_string()
}

/// `on_news` is called whenever there is more for a capture to take in.
pub fn start(
    project: &Project,
    filter: Filter,
    trace: (Trace, Lock),
    on_news: impl Fn() + Send + Sync + 'static,
) -> Result<Tracer> {
    let (own, store) = (project.reopened()?, turn::store_folder(project)?);
    let start = || {
        let mut standby = Command::new(env::current_exe()?);
        standby.args(["watch", "--standby"]);
        Tracer::start(filter, own, &real_path(&store)?, trace, standby, on_news)
    };
    start().doing("start it", NAME)
}

/// `ckpt watch --standby`.
pub fn stand_by() -> Result<()> {
    sys::stand_by(tracer::patience()).doing("stand by for it", NAME)
}
