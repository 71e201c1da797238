//! How much the tracer does about a path.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64;

use super::places::{Place, Places};
use super::trace::Baseline;
use crate::clock::FILE_SLACK;
use crate::disk::{Dir, Kind, RelPath, Stat, database};
use crate::project::Project;
use crate::project::guard::CACHE_TAG;
use crate::project::rebuildable::is_log;
use crate::sys::{self, Act};
use crate::tree::outside::{OffLimits, own_repository};
use crate::tree::{Objects, State};

/// A cache of answers is emptied at this size.
const MOST_FOLDERS: usize = 4096;

#[derive(PartialEq)]
pub enum Care {
    None,
    /// Nothing is logged, because the command has made it for its own use.
    Scratch,
    /// Only that something has changed at or below this path is logged.
    Name(RelPath),
    /// The last checkpoint has it as it is, so only the touch is logged.
    Witness,
    Keep,
}

pub struct Rules {
    store: Dir,
    places: Places,
    off_limits: OffLimits,
    /// The project's git folder, if it lies outside.
    repository: Option<RelPath>,
    /// The hashes of what the command has itself made right in a folder for temporary files.
    scratch: HashSet<u64>,
    tagged: RefCell<HashMap<RelPath, bool>>,
    /// The newest whose checkpoint could be read.
    known: Option<(Baseline, Objects)>,
    /// A capture cuts the trace before it has stored its checkpoint.
    awaited: Option<Baseline>,
}

impl Rules {
    pub fn new(project: &Project, store: Dir) -> Self {
        Self {
            store,
            places: Places::around(project),
            off_limits: OffLimits::new(project),
            repository: own_repository(project),
            scratch: HashSet::new(),
            tagged: RefCell::default(),
            known: None,
            awaited: None,
        }
    }

    pub fn start_over(&mut self, baseline: Baseline) {
        self.awaited = Some(baseline);
        self.tagged.get_mut().clear();
    }

    /// `stat` is what stands at `path` now.
    pub fn care_for(
        &mut self,
        project: &Project,
        path: &RelPath,
        stat: Option<Stat>,
        act: Act,
    ) -> Care {
        match path.outside() {
            None if project.is_never_held(path) => Care::None,
            Some(from_top) if self.off_limits.covers(&from_top) => Care::None,
            Some(_) if !self.repository.as_ref().is_some_and(|folder| path.is_within(folder)) => {
                self.outside(project, path, stat, act)
            }
            _ => self.in_checkpoint(project, path, stat).unwrap_or(Care::Keep),
        }
    }

    fn outside(&mut self, project: &Project, path: &RelPath, stat: Option<Stat>, act: Act) -> Care {
        let is_new_folder = stat.is_none() && act == Act::Create { is_folder: true };
        if let Some(top) = self.places.in_temporary(path) {
            let hash = xxh3_64(top.as_bytes());
            if top == *path && stat.is_none() {
                self.scratch.insert(hash);
            }
            if self.scratch.contains(&hash) {
                return Care::Scratch;
            }
        }
        if is_new_folder && self.places.leads_to_private(path)
            || act == Act::Append && is_log(path.name())
        {
            return Care::None;
        }
        let is_tagged = |folder: &RelPath| {
            let mut tagged = self.tagged.borrow_mut();
            if tagged.len() >= MOST_FOLDERS {
                tagged.clear();
            }
            let look = || sys::stat_at(&project.absolute_of(&folder.join(CACHE_TAG))).is_ok();
            *tagged.entry(folder.clone()).or_insert_with(look)
        };
        let is_folder = is_new_folder || stat.is_some_and(|stat| stat.kind == Kind::Folder);
        match self.places.of(path, is_folder, is_tagged) {
            Place::Private => Care::None,
            Place::Rebuildable(folder) => Care::Name(folder),
            Place::Ordinary => Care::Keep,
        }
    }

    /// `None` if no checkpoint can be read.
    fn in_checkpoint(
        &mut self,
        project: &Project,
        path: &RelPath,
        stat: Option<Stat>,
    ) -> Option<Care> {
        if let Some(awaited) = self.awaited
            && let Ok(objects) = Objects::rehearsing(&self.store, &project.dir)
            && objects.has(awaited.checkpoint.tree)
        {
            (self.known, self.awaited) = (Some((awaited, objects)), None);
        }
        let (baseline, objects) = self.known.as_ref()?;
        let view = objects.view(baseline.checkpoint);
        let Ok(state) = view.state(path) else {
            // A collection has moved it to another pack.
            self.awaited = self.awaited.or(Some(*baseline));
            return None;
        };
        let is_ignored =
            |folder: &RelPath| view.state(folder).is_ok_and(|state| state.is_ignored());
        Some(match (state, stat) {
            (state, _) if state.is_ignored() => {
                Care::Name(path.ancestors().find(is_ignored).unwrap_or_else(|| path.clone()))
            }
            _ if database::is_index(path.name()) => Care::Witness,
            (State::File { size, .. }, Some(stat)) if size != stat.size => Care::Keep,
            (State::File { .. }, Some(stat))
                if stat.kind == Kind::File && stat.ctime + FILE_SLACK < baseline.since =>
            {
                Care::Witness
            }
            _ => Care::Keep,
        })
    }
}
