//! Looking at every folder and file of a project.
//!
//! Every name is stat'ed, in parallel and relative to its open folder. A folder is listed again only
//! if its own stat moved, a file is read only if its stat moved, and ignore rules are consulted only
//! for new names or when the rules changed. A folder in which a watcher has heard of no change is not
//! looked at.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::{io, mem};

use rayon::prelude::*;

use super::cache::{Cache, Folder, Link, Seen, Update};
use super::data::Edges;
use super::folder_kind::FolderKind;
use super::intake::{Intake, Stored};
use super::meter::Meter;
use super::objects::Objects;
use super::pack_writer::locked;
use super::place::{Place, Rules};
use super::scope::{MAX_DEPTH, STATS_IN_TASK, Scope, size_limit};
use super::state::{Entry, Stamp, State};
use crate::clock;
use crate::disk::engines::Sign;
use crate::disk::{Dir, Glance, Kind, RelPath, Stat, database};
use crate::project::guard::{CACHE_TAG, Skip};
use crate::project::{Project, REPOSITORIES, gitignore};
use crate::watcher::Round;

pub struct Found {
    pub root: Link,
    pub unseen: Vec<RelPath>,
    pub edges: Edges,
    /// The size of the files that there was no time to read. Unless it is zero, the tree is no checkpoint.
    pub unread: u64,
}

pub struct Scanner<'a> {
    project: &'a Project,
    objects: &'a Objects,
    cache: &'a Cache<'a>,
    update: &'a Update,
    round: &'a Round,
    rules: Rules<'a>,
    meter: Meter<'a>,
    max_file_size: u64,
    /// Nanoseconds since the epoch.
    started: i64,
    unseen: Mutex<Vec<RelPath>>,
    edges: Mutex<Edges>,
}

/// A name in a folder, and what the last scan saw there.
type Name<'n> = (&'n [u8], Option<&'n Seen<'n>>);

impl<'a> Scanner<'a> {
    pub fn new(
        project: &'a Project,
        objects: &'a Objects,
        scope: &'a Scope,
        cache: &'a Cache<'a>,
        update: &'a Update,
        round: &'a Round,
    ) -> Self {
        Self {
            project,
            objects,
            cache,
            update,
            round,
            rules: Rules::new(project, scope),
            meter: Meter::new(project, cache.names()),
            max_file_size: scope.max_file_size,
            started: clock::earliest_on_disk(project.root()),
            unseen: Mutex::default(),
            edges: Mutex::default(),
        }
    }

    /// Each file that would be read is listed as not yet saved.
    pub fn without_reading(mut self) -> Self {
        self.meter.is_forecast = true;
        self
    }

    pub fn run(self) -> io::Result<Found> {
        let top = self.rules.at_root();
        let stat = top.dir.stat_self()?;
        let root = self.folder(top, &stat, self.cached(self.cache.summary.root.as_ref()))?;
        let edges = mem::take(&mut *locked(&self.edges));
        Ok(Found {
            root: root.map_err(|_| io::Error::other("the root cannot be listed"))?,
            unread: self.meter.unread(),
            unseen: mem::take(&mut locked(&self.unseen)),
            edges: Edges { outer: self.rules.git.repository.outside(self.project.root()), ..edges },
        })
    }

    fn cached<'l>(&self, link: Option<&'l Link>) -> Option<(&'l Link, Folder<'a>)> {
        link.and_then(|link| Some((link, self.cache.folder(link)?)))
    }

    /// The inner error says why it is not entered after all.
    fn folder(
        &self,
        mut place: Place,
        stat: &Stat,
        cached: Option<(&Link, Folder)>,
    ) -> io::Result<Result<Link, Skip>> {
        self.round.meet(&place.path);
        let stamp = self.trusted(stat);
        let (link, cached) = cached.unzip();
        let known = cached.as_ref().map_or(&[][..], |folder| &folder.names);
        let dir = place.dir.clone();
        let glance = Glance::at(&dir);
        let listing;
        let mut has_repository =
            cached.as_ref().map(|folder| folder.has_repository).unwrap_or_default();
        let has_same_names = cached.as_ref().is_some_and(|cached| cached.lists(stamp));
        let names: Vec<Name> = if has_same_names && !glance.has_listing() {
            known.iter().map(|seen| (&**seen.name, Some(seen))).collect()
        } else {
            let Ok(listed) = glance.list() else { return Ok(Err(Skip::Unreadable)) };
            listing = listed;
            has_repository =
                REPOSITORIES.map(|name| Sign(name).is_among(&listing, |(name, _)| name));
            let find = |name: &[u8]| known.binary_search_by(|it| it.name.cmp(name.into())).ok();
            let names = listing.iter().map(|(name, _)| &name[..]);
            let names = names.filter(|name| !self.project.is_reserved(&place.path.join(name)));
            names.map(|name| (name, find(name).map(|at| &known[at]))).collect()
        };
        let [has_git, ..] = has_repository;
        let kind = FolderKind::of(|sign| sign.is_among(&names, |(name, _)| name));
        if let Some(why) = place.reason_to_stay_out(kind.filter(|_| !has_git)) {
            return Ok(Err(why));
        }
        self.meter.count(names.len(), &self.rules)?;

        for (name, _) in REPOSITORIES.iter().zip(has_repository).filter(|(_, is_there)| *is_there) {
            locked(&self.edges).left_out.push(place.repository(name.as_bytes()));
        }
        if has_git {
            place.enter_repository();
        }
        let is_top = has_git || place.path.is_root();
        let index = place.index_stamp().filter(|_| is_top);
        let same_index = cached.as_ref().is_some_and(|folder| folder.index == index);
        place.has_same_index = same_index && (is_top || place.has_same_index);
        if names.iter().any(|(name, _)| *name == gitignore::FILE.as_bytes()) {
            place.read_gitignore();
        }
        let same_rules = cached.as_ref().is_some_and(|folder| folder.rules == place.rules_id);
        // Most names are files as they were, and cost a stat and nothing else.
        let mut looked_at = self.databases(&place, &names, same_rules)?;
        let is_settled = |at: usize| {
            looked_at.iter().any(|(done, _)| *done == at)
                || same_rules && self.is_as_seen(&glance, names[at].1)
        };
        let unsettled = (0..names.len()).into_par_iter().with_min_len(STATS_IN_TASK);
        let unsettled: Vec<_> = unsettled.filter(|&at| !is_settled(at)).collect();
        let look = |at: usize| match self.unchanged_folder(&place, names[at].1, same_rules)? {
            Some(seen) => Ok((at, seen)),
            None => Ok((at, self.name(&place, names[at], &[], same_rules)?.0)),
        };
        looked_at.extend(unsettled.into_par_iter().map(look).collect::<io::Result<Vec<_>>>()?);
        looked_at.sort_by_key(|(at, _)| *at);
        let left_out = looked_at.iter().filter_map(|(_, it)| place.left_out(it.name, &it.state));
        locked(&self.edges).left_out.extend(left_out);
        let is_as_known = names.len() == known.len()
            && looked_at.iter().all(|(at, seen)| names[*at].1 == Some(seen));

        let is_same =
            |folder: &Folder| (folder.stamp, folder.has_repository) == (stamp, has_repository);
        let is_same =
            is_as_known && same_rules && same_index && cached.as_ref().is_some_and(is_same);
        if let Some(link) = link.filter(|_| is_same && self.update.keeps_old_records()) {
            return Ok(Ok(link.clone()));
        }
        let mut looked_at = looked_at.into_iter().peekable();
        let seen = names.iter().enumerate().filter_map(|(at, (_, known))| {
            let fresh = looked_at.next_if(|(place, _)| *place == at).map(|(_, seen)| seen);
            fresh.or_else(|| known.cloned())
        });
        let folder =
            Folder { stamp, rules: place.rules_id, has_repository, index, names: seen.collect() };
        let entry = |seen: &Seen| Entry {
            name: seen.name.into(),
            state: seen.state.clone(),
            tree: seen.link.as_ref().map(|link| link.tree),
            owner: seen.owner.filter(|&owner| owner != stat.owner && seen.state.is_held()),
        };
        // Source does not list a git folder, whatever its name.
        let is_listed =
            |seen: &&Seen| seen.state != State::Absent && seen.state.skip() != Some(Skip::Reserved);
        let present = folder.names.iter().filter(is_listed);
        let tree = match link.filter(|_| is_same) {
            Some(link) => link.tree,
            None => self.objects.put_tree(present.map(entry).collect())?,
        };
        self.update.add(&folder, tree).map(Ok)
    }

    /// What the last scan saw of a folder, if the watcher has heard of no change there, and nothing
    /// that decides what it holds has changed around it.
    fn unchanged_folder<'n>(
        &self,
        place: &Place,
        known: Option<&Seen<'n>>,
        same_rules: bool,
    ) -> io::Result<Option<Seen<'n>>> {
        let Some(known @ Seen { link: Some(link), .. }) = known else { return Ok(None) };
        let path = place.path.join(known.name);
        if !same_rules
            || !place.has_same_index
            || link.is_restless
            || !self.round.is_unchanged(&path)
        {
            return Ok(None);
        }
        self.meter.count(link.names, &self.rules)?;
        locked(&self.edges).passed_over.insert(path);
        Ok(Some(known.clone()))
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
            let index = position(&database::index_beside(name));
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
                looked_at
                    .push((log, Seen { state, owner: seen.owner, ..Seen::absent(names[log].0) }));
            }
            looked_at.extend(index.map(|at| (at, Seen::absent(names[at].0))));
            looked_at.push((at, seen));
        }
        Ok(looked_at)
    }

    fn is_as_seen(&self, glance: &Glance, known: Option<&Seen>) -> bool {
        let Some(Seen { name, stamp: Some(stamp), tracked: None, state, .. }) = known else {
            return false;
        };
        let stat = glance.stat(name).filter(|stat| {
            stat.size <= self.max_file_size && (state.is_held() || stat.is_placeholder)
        });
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
        let link = known.and_then(|known| known.link.as_deref());
        let opened = link.and_then(|_| place.dir.child(name).ok().flatten());
        let stat =
            opened.as_ref().map_or_else(|| place.dir.stat(name), |it| it.stat_self().map(Some));
        let stat = match stat {
            Ok(Some(stat)) => stat,
            Ok(None) => return Ok((seen, Vec::new())),
            Err(_) => return Ok((Seen { state: State::UNREADABLE, ..seen }, Vec::new())),
        };
        seen.owner = Some(stat.owner);
        let is_folder = stat.kind == Kind::Folder;
        let verdict = known.and_then(|it| it.verdict).filter(|it| same_rules && it.1 == is_folder);
        let excluded = verdict.map_or_else(|| place.judge(name, is_folder, false), |it| it.0);
        seen.verdict = Some((excluded, is_folder));
        if excluded.is_some_and(|why| why != Skip::Ckptignore) {
            seen.tracked = place.ask_index(name, known.and_then(|known| known.tracked));
        }
        let is_tracked = seen.tracked.is_some_and(|(is_tracked, _)| is_tracked);

        if is_folder {
            (seen.state, seen.link) =
                self.subfolder(place, name, &stat, (opened, link), excluded, is_tracked)?;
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
        let known = known.filter(|(_, state)| state.is_held());
        if stat.kind == Kind::File && stat.is_placeholder {
            let state = State::of_placeholder(&stat, known);
            return Ok((Seen { state, stamp: Some(Stamp::from(&stat)), ..seen }, Vec::new()));
        }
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
        (opened, link): (Option<Dir>, Option<&Link>),
        excluded: Option<Skip>,
        is_tracked: bool,
    ) -> io::Result<(State, Option<Box<Link>>)> {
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
        let (cached, stamp) = (self.cached(link), self.trusted(stat));
        let is_tagged = match cached.as_ref().filter(|(_, cached)| cached.lists(stamp)) {
            Some((_, cached)) => cached.names.iter().any(|seen| seen.name == CACHE_TAG),
            None => matches!(dir.stat(CACHE_TAG), Ok(Some(_))),
        };
        if is_tagged {
            excluded = place.judge(name, true, true);
            if let Some(why) = shut(excluded) {
                return Ok((State::skipped(why, stat), None));
            }
        }
        Ok(match self.folder(place.inner(name, dir, excluded), stat, cached)? {
            Ok(link) => (State::Folder { mode: stat.mode }, Some(Box::new(link))),
            Err(why) => (State::skipped(why, stat), None),
        })
    }

    /// A stat says that nothing has changed only if it had settled before this scan began.
    fn trusted(&self, stat: &Stat) -> Option<Stamp> {
        stat.is_settled_at(self.started).then(|| stat.into())
    }
}
