//! Looking at every folder and file of a project.
//!
//! Every name is stat'ed, in parallel and relative to its open folder. A folder is listed again only
//! if its own stat moved, a file is read only if its stat moved, and ignore rules are consulted only
//! for new names or when the rules changed.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::{io, mem};

use rayon::prelude::*;

use super::cache::{Cache, Folder, Seen};
use super::data::LeftOut;
use super::intake::{Intake, Stored};
use super::meter::Meter;
use super::objects::Objects;
use super::pack_writer::locked;
use super::place::{Place, Rules};
use super::scope::{MAX_DEPTH, STATS_IN_TASK, Scope, size_limit};
use super::state::{Entry, Id, Stamp, State};
use crate::clock;
use crate::disk::{Dir, Kind, RelPath, Stat, database};
use crate::project::guard::{CACHE_TAG, Skip};
use crate::project::{Project, git, gitignore};

pub struct Found {
    pub tree: Id,
    pub files: usize,
    /// Each folder met, with its new record for the cache if it needs one.
    pub folders: Vec<(RelPath, Option<Vec<u8>>)>,
    pub unseen: Vec<RelPath>,
    pub left_out: Vec<LeftOut>,
    /// The size of the files that there was no time to read. Unless it is zero, the tree is no checkpoint.
    pub unread: u64,
}

pub struct Scanner<'a> {
    project: &'a Project,
    objects: &'a Objects,
    cache: &'a Cache<'a>,
    rules: Rules<'a>,
    meter: Meter<'a>,
    max_file_size: u64,
    /// Nanoseconds since the epoch.
    started: i64,
    folders: Mutex<Vec<(RelPath, Option<Vec<u8>>)>>,
    unseen: Mutex<Vec<RelPath>>,
    left_out: Mutex<Vec<LeftOut>>,
}

/// A name in a folder, and what the last scan saw there.
type Name<'n> = (&'n [u8], Option<&'n Seen<'n>>);

impl<'a> Scanner<'a> {
    pub fn new(
        project: &'a Project,
        objects: &'a Objects,
        cache: &'a Cache<'a>,
        scope: &'a Scope,
    ) -> Self {
        let (folders, unseen, left_out) = Default::default();
        Self {
            project,
            objects,
            cache,
            rules: Rules::new(project, scope),
            meter: Meter::new(project, cache.files),
            max_file_size: scope.max_file_size,
            started: clock::nanoseconds(),
            folders,
            unseen,
            left_out,
        }
    }

    /// Each file that would be read is listed as not yet saved.
    pub fn without_reading(mut self) -> Self {
        self.meter.is_forecast = true;
        self
    }

    pub fn run(self) -> io::Result<Found> {
        let top = self.rules.at_root();
        let (stamp, cached) = (self.trusted(&top.dir.stat_self()?), self.cache.folder(&top.path));
        let tree = self.folder(top, stamp, cached)?;
        let (files, unread) = self.meter.totals();
        Ok(Found {
            tree: tree.ok_or_else(|| io::Error::other("the root cannot be listed"))?,
            files,
            unread,
            folders: mem::take(&mut locked(&self.folders)),
            unseen: mem::take(&mut locked(&self.unseen)),
            left_out: mem::take(&mut locked(&self.left_out)),
        })
    }

    /// `None` if it cannot be listed.
    fn folder(
        &self,
        mut place: Place,
        stamp: Option<Stamp>,
        cached: Option<Folder>,
    ) -> io::Result<Option<Id>> {
        let known = cached.as_ref().map_or(&[][..], |folder| &folder.names);
        let listing;
        let mut has_git = cached.as_ref().is_some_and(|folder| folder.has_git);
        let names: Vec<Name> = if cached.as_ref().is_some_and(|cached| cached.lists(stamp)) {
            known.iter().map(|seen| (&**seen.name, Some(seen))).collect()
        } else {
            let Ok(listed) = place.dir.list() else { return Ok(None) };
            listing = listed;
            has_git = listing.iter().any(|(name, _)| name == git::FOLDER.as_bytes());
            let find = |name: &[u8]| known.binary_search_by(|it| it.name.cmp(name.into())).ok();
            let names = listing.iter().map(|(name, _)| &name[..]);
            let names = names.filter(|name| !self.project.is_reserved(&place.path.join(name)));
            names.map(|name| (name, find(name).map(|at| &known[at]))).collect()
        };
        self.meter.count(names.len(), &self.rules)?;

        if has_git {
            let git = place.enter_repository();
            locked(&self.left_out).push(git);
        }
        if names.iter().any(|(name, _)| *name == gitignore::FILE.as_bytes()) {
            place.read_gitignore();
        }
        let same_rules = cached.as_ref().is_some_and(|folder| folder.rules == place.rules_id);
        // Most names are files as they were, and cost a stat and nothing else.
        let mut looked_at = self.databases(&place, &names, same_rules)?;
        let is_settled = |at: usize| {
            looked_at.iter().any(|(done, _)| *done == at)
                || same_rules && self.is_as_seen(&place.dir, names[at].1)
        };
        let unsettled = (0..names.len()).into_par_iter().with_min_len(STATS_IN_TASK);
        let unsettled: Vec<_> = unsettled.filter(|&at| !is_settled(at)).collect();
        let look = |at: usize| Ok((at, self.name(&place, names[at], &[], same_rules)?.0));
        looked_at.extend(unsettled.into_par_iter().map(look).collect::<io::Result<Vec<_>>>()?);
        looked_at.sort_by_key(|(at, _)| *at);
        let left_out = looked_at.iter().filter_map(|(_, it)| place.left_out(it.name, &it.state));
        locked(&self.left_out).extend(left_out);
        let is_as_known = names.len() == known.len()
            && looked_at.iter().all(|(at, seen)| names[*at].1 == Some(seen));

        let (tree, record) = match &cached {
            Some(folder) if same_rules && folder.stamp == stamp && is_as_known => {
                (folder.tree, None)
            }
            _ => {
                let mut looked_at = looked_at.into_iter().peekable();
                let seen = names.iter().enumerate().filter_map(|(at, (_, known))| {
                    looked_at.next_if(|it| it.0 == at).map(|it| it.1).or_else(|| known.cloned())
                });
                let seen: Vec<_> = seen.collect();
                let entry = |it: &Seen| Entry {
                    name: it.name.into(),
                    state: it.state.clone(),
                    tree: it.tree,
                };
                let present = seen.iter().filter(|seen| seen.state != State::Absent);
                let tree = self.objects.put_tree(present.map(entry).collect())?;
                let folder = Folder { stamp, rules: place.rules_id, tree, has_git, names: seen };
                (tree, Some(postcard::to_stdvec(&folder).map_err(io::Error::other)?))
            }
        };
        locked(&self.folders).push((place.path, record));
        Ok(Some(tree))
    }

    /// Looks at each database that has files beside it, together with those. Whatever the rules say
    /// of them, they go with the database.
    fn databases<'n>(
        &self,
        place: &Place,
        names: &[Name<'n>],
        same_rules: bool,
    ) -> io::Result<Vec<(usize, Seen<'n>)>> {
        let position = |name: &[u8]| names.binary_search_by(|(other, _)| (*other).cmp(name)).ok();
        let owners = names.iter().filter_map(|(name, _)| position(database::owner_of(name)?));
        let mut looked_at = Vec::new();
        for at in owners.collect::<BTreeSet<_>>() {
            let name = names[at].0;
            if database::open(&place.dir, name).is_none() {
                continue;
            }
            let beside = |suffix: &&str| position(&database::beside(name, suffix));
            let logs: Vec<_> = database::LOGS.iter().filter_map(beside).collect();
            let log_names: Vec<_> = logs.iter().map(|&log| names[log].0).collect();
            let (seen, stored) = self.name(place, names[at], &log_names, same_rules)?;
            let mut stored = stored.into_iter();
            for log in logs {
                let stat =
                    || place.dir.stat(names[log].0).ok().flatten().filter(|stat| stat.size > 0);
                let left_out = || Some(State::skipped(seen.state.skip()?, &stat()?));
                let state = stored.next().map(|stored| stored.state).or_else(left_out);
                let state = state.unwrap_or(State::Absent);
                looked_at.push((log, Seen { state, ..Seen::absent(names[log].0) }));
            }
            looked_at.extend(beside(&database::INDEX).map(|at| (at, Seen::absent(names[at].0))));
            looked_at.push((at, seen));
        }
        Ok(looked_at)
    }

    fn is_as_seen(&self, dir: &Dir, known: Option<&Seen>) -> bool {
        let Some(Seen { name, stamp: Some(stamp), tracked: None, .. }) = known else {
            return false;
        };
        let stat = dir.stat(name).ok().flatten().filter(|stat| stat.size <= self.max_file_size);
        stat.and_then(|stat| self.trusted(&stat)) == Some(*stamp)
    }

    /// `logs` are stored with the file, if that is.
    fn name<'n>(
        &self,
        place: &Place,
        (name, known): Name<'n>,
        logs: &[&[u8]],
        same_rules: bool,
    ) -> io::Result<(Seen<'n>, Vec<Stored>)> {
        let mut seen = Seen::absent(name);
        // A folder has to be opened anyway, and asking it costs less than a second look-up.
        let was_entered = known.is_some_and(|known| known.tree.is_some());
        let opened = was_entered.then(|| place.dir.child(name).ok().flatten()).flatten();
        let stat =
            opened.as_ref().map_or_else(|| place.dir.stat(name), |it| it.stat_self().map(Some));
        let stat = match stat {
            Ok(Some(stat)) => stat,
            Ok(None) => return Ok((seen, Vec::new())),
            Err(_) => return Ok((Seen { state: State::UNREADABLE, ..seen }, Vec::new())),
        };
        let is_folder = stat.kind == Kind::Folder;
        let verdict = known.and_then(|it| it.verdict).filter(|it| same_rules && it.1 == is_folder);
        let excluded = verdict.map_or_else(|| place.judge(name, is_folder, false), |it| it.0);
        seen.verdict = Some((excluded, is_folder));
        if excluded.is_some_and(|why| why != Skip::Ckptignore) {
            seen.tracked = place.ask_index(name, known.and_then(|known| known.tracked));
        }
        let is_tracked = seen.tracked.is_some_and(|(is_tracked, _)| is_tracked);

        if is_folder {
            (seen.state, seen.tree) =
                self.subfolder(place, name, &stat, opened, excluded, is_tracked)?;
            let is_unseen = excluded.is_some() && !place.is_own_repository(name, excluded);
            if place.inherited.is_none() && (is_unseen || seen.state.skip().is_some()) {
                locked(&self.unseen).push(place.path.join(name));
            }
            return Ok((seen, Vec::new()));
        }
        if let Some(why) = excluded.filter(|_| !is_tracked) {
            return Ok((Seen { state: State::skipped(why, &stat), ..seen }, Vec::new()));
        }
        let max_size = size_limit(&place.path, name, self.max_file_size);
        if stat.kind == Kind::File && stat.size > max_size {
            let state = State::skipped(Skip::ExceedsSizeLimit, &stat);
            return Ok((Seen { state, ..seen }, Vec::new()));
        }
        let known = known.and_then(|known| Some((known.stamp?, &known.state)));
        let known = known.filter(|&(stamp, _)| Some(stamp) == self.trusted(&stat));
        let (file, logs) = match known {
            Some((_, state)) if logs.is_empty() => {
                (Stored { state: state.clone(), stat: Some(stat) }, Vec::new())
            }
            None if !self.meter.has_time_for(stat.size) => {
                (Stored { state: State::skipped(Skip::NotYetSaved, &stat), stat: None }, Vec::new())
            }
            _ => {
                let (objects, dir, path) = (self.objects, &place.dir, &place.path.join(name));
                Intake { objects, dir, path, max_size, known }.store(stat, logs)?
            }
        };
        seen.stamp = file.stat.filter(|_| file.state.is_held()).and_then(|it| self.trusted(&it));
        Ok((Seen { state: file.state, ..seen }, logs))
    }

    fn subfolder(
        &self,
        place: &Place,
        name: &[u8],
        stat: &Stat,
        opened: Option<Dir>,
        excluded: Option<Skip>,
        is_tracked: bool,
    ) -> io::Result<(State, Option<Id>)> {
        let path = place.path.join(name);
        let mut excluded = excluded.filter(|_| !place.is_own_repository(name, excluded));
        let shut = |excluded: Option<Skip>| {
            excluded.filter(|&why| !is_tracked && !place.is_worth_entering(name, why))
        };
        if let Some(why) = shut(excluded) {
            return Ok((State::skipped(why, stat), None));
        }
        let dir = match opened.map_or_else(|| place.dir.child(name), |dir| Ok(Some(dir))) {
            Ok(Some(dir)) if path.names().count() <= MAX_DEPTH => dir,
            Ok(None) => return Ok((State::Absent, None)),
            _ => return Ok((State::UNREADABLE, None)),
        };
        let (cached, stamp) = (self.cache.folder(&path), self.trusted(stat));
        let is_tagged = match cached.as_ref().filter(|cached| cached.lists(stamp)) {
            Some(cached) => cached.names.iter().any(|seen| seen.name == CACHE_TAG),
            None => matches!(dir.stat(CACHE_TAG), Ok(Some(_))),
        };
        if is_tagged {
            excluded = place.judge(name, true, true);
            if let Some(why) = shut(excluded) {
                return Ok((State::skipped(why, stat), None));
            }
        }
        let tree = self.folder(place.inner(name, dir, excluded), stamp, cached)?;
        Ok((tree.map_or(State::UNREADABLE, |_| State::Folder { mode: stat.mode }), tree))
    }

    /// A stat says that nothing has changed only if it had settled before this scan began.
    fn trusted(&self, stat: &Stat) -> Option<Stamp> {
        stat.is_settled_at(self.started).then(|| stat.into())
    }
}
