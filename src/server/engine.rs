//! What each kind of server has to answer.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::address::Address;
use super::session::{Failure, Session};
use super::summary::{Recipe, Summary};

/// How long a server may take to answer, in a command that a person has run.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// A dump that is to take a database's place.
pub struct Load<'a> {
    pub summary: &'a Summary,
    pub write: &'a dyn Fn(&mut dyn Write) -> io::Result<()>,
}

/// Says how the database is now, and fails unless that may be replaced.
pub type Check<'a> = &'a dyn Fn() -> Result<Summary, Failure>;

/// `root` is the project's, in which no program is looked for.
pub trait Engine: Sync {
    /// A query whose rows change with each commit. They may change for other reasons too.
    fn fingerprint_query(&self) -> &'static str;
    fn recipe(&self, session: &mut Session) -> Result<Recipe, Failure>;
    fn dumper(&self, address: &Address, root: &Path, recipe: &Recipe) -> Result<Command, Failure>;
    fn client(&self, address: &Address, root: &Path) -> Result<Command, Failure>;
    /// What to install for a server, if that can be asked.
    fn package(&self, session: Option<&mut Session>) -> String;
    /// Whether `version`, which its dump program has printed, is too old for the server.
    fn is_too_old(&self, _version: &str, _session: &mut Session) -> bool {
        false
    }
    /// Why it cannot go from `now` to `then` at this moment.
    fn hindrance(
        &self,
        address: &Address,
        now: &Summary,
        then: &Summary,
    ) -> Result<Option<String>, Failure>;
    /// With nothing to load, it is dropped. Nobody writes to it between `check` and that.
    fn replace(
        &self,
        address: &Address,
        root: &Path,
        load: Option<&Load>,
        check: Check,
    ) -> Result<(), Failure>;
}
