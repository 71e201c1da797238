//! Storing a file that a scan has found to be new or changed, with its logs if it is a database.

use std::io;

use super::Objects;
use super::probe::state_of;
use super::state::{Stamp, State};
use crate::disk::database::{self, Stillness};
use crate::disk::{Dir, Reader, RelPath, Stat};

/// A log up to this size is read in one go, so that it does no harm if it grows meanwhile.
const LOG_IN_MEMORY: u64 = 32 << 20;

pub struct Stored {
    pub state: State,
    /// The stat that goes with `state`. None if the file can change without moving it.
    pub stat: Option<Stat>,
}

/// One file that is to be stored.
pub struct Intake<'a> {
    pub objects: &'a Objects,
    pub dir: &'a Dir,
    pub path: &'a RelPath,
    pub max_size: u64,
    /// What it held when it had this stamp.
    pub known: Option<(Stamp, &'a State)>,
}

impl Intake<'_> {
    /// Returns the file, and each of `logs`, which stand beside it. `stat` is the file's.
    pub fn store(&self, stat: Stat, logs: &[&[u8]]) -> io::Result<(Stored, Vec<Stored>)> {
        let may_be_database = !logs.is_empty() || database::could_have_size(stat.size);
        let stillness = (may_be_database && stat.size <= self.max_size)
            .then(|| Stillness::take(self.dir, self.path.name()))
            .flatten();
        let stat = stillness.as_ref().map_or(stat, Stillness::stat);
        let file = match self.known {
            Some((stamp, state)) if stamp == Stamp::from(&stat) => {
                Stored { state: state.clone(), stat: Some(stat) }
            }
            _ => self.read(self.path, stat, self.max_size)?,
        };
        let logs = logs.iter().map(|name| self.log(name)).collect::<io::Result<Vec<_>>>()?;
        if let (Some(stillness), Some(content)) = (stillness, file.state.content()) {
            let lacks_log = logs.is_empty() && !stillness.stands_alone();
            if lacks_log || !stillness.has_held() {
                self.objects.mark_torn(self.path, content)?;
            }
        }
        Ok((file, logs))
    }

    /// A connection that only reads makes an empty log, so that counts as none.
    fn log(&self, name: &[u8]) -> io::Result<Stored> {
        let stat = match self.dir.stat(name) {
            Ok(Some(stat)) if stat.size > 0 => stat,
            Ok(stat) => return Ok(Stored { state: State::Absent, stat }),
            Err(_) => return Ok(Stored { state: State::UNREADABLE, stat: None }),
        };
        if stat.size > LOG_IN_MEMORY {
            return self.read(&self.path.parent().join(name), stat, u64::MAX);
        }
        let store = |file: &Reader| match file.read_all() {
            Ok(bytes) => Ok(Some((self.objects.put(&bytes)?, bytes.len() as u64))),
            Err(_) => Ok(None),
        };
        Ok(Stored { state: state_of(self.dir, name, &stat, u64::MAX, store)?, stat: Some(stat) })
    }

    fn read(&self, path: &RelPath, stat: Stat, max_size: u64) -> io::Result<Stored> {
        let mut may_be_mapped = false;
        let state = state_of(self.dir, path.name(), &stat, max_size, |file| {
            let content = self.objects.put_file(file, path, Objects::has)?;
            may_be_mapped = content.as_ref().is_some_and(|content| content.may_be_mapped);
            Ok(content.map(|content| (content.id, content.size)))
        })?;
        Ok(Stored { state, stat: (!may_be_mapped).then_some(stat) })
    }
}
