//! Looking at every folder and file of a project.
//!
//! Every name is stat'ed, in parallel and relative to its open folder. A folder is listed again only
//! if its own stat moved, a file is read only if its stat moved, and ignore rules are consulted only
//! for new names or when the rules changed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, OnceLock};
use std::time::Instant;
use std::{io, mem};

use rayon::prelude::*;

use super::cache::{Cache, Folder, Seen};
use super::objects::Objects;
use super::pack_writer::locked;
use super::probe::state_of;
use super::state::{Entry, Id, Stamp, State};
use crate::clock;
use crate::disk::{Dir, Kind, RelPath, Stat};
use crate::error::TreeTooLarge;
use crate::project::gitignore::{self, Stack};
use crate::project::guard::{CACHE_TAG, Candidate, Guards, IGNORE_FILE, Skip, is_rule_file};
use crate::project::settings::Settings;
use crate::project::{Progress, Project};

/// Folders deeper than this count as unreadable: each level holds a descriptor and some stack.
const MAX_DEPTH: usize = 128;
/// Fewer are done before another thread could take them over.
const STATS_IN_TASK: usize = 128;

/// How much a scan takes in, beyond what the ignore files say.
#[derive(Clone, PartialEq)]
pub struct Scope {
    pub max_file_size: u64,
    /// Globs for what is held even where it is ignored.
    pub watched: BTreeSet<String>,
}

pub struct Found {
    pub tree: Id,
    pub files: usize,
    /// Each folder met, with its new record for the cache if it needs one.
    pub folders: Vec<(RelPath, Option<Vec<u8>>)>,
    pub unseen: Vec<RelPath>,
    /// The size of the files that there was no time to read. Unless it is zero, the tree is no checkpoint.
    pub unread: u64,
}

pub struct Scanner<'a> {
    project: &'a Project,
    objects: &'a Objects,
    cache: &'a Cache<'a>,
    guards: LazyLock<Guards, Box<dyn FnOnce() -> Guards + Send + 'a>>,
    /// Stands for what `guards` is made from.
    rules: Id,
    max_file_size: u64,
    max_files: usize,
    /// Nanoseconds since the epoch.
    started: i64,
    files: AtomicUsize,
    unread: AtomicU64,
    is_too_large: OnceLock<bool>,
    folders: Mutex<Vec<(RelPath, Option<Vec<u8>>)>>,
    unseen: Mutex<Vec<RelPath>>,
}

/// A folder, and the rules that reach it from above.
#[derive(Clone)]
struct Place {
    dir: Dir,
    path: RelPath,
    gitignore: Stack,
    inherited: Option<Skip>,
    /// Changes whenever any of those rules does.
    rules: Id,
}

impl<'a> Scanner<'a> {
    pub fn new(
        project: &'a Project,
        objects: &'a Objects,
        cache: &'a Cache<'a>,
        scope: &'a Scope,
    ) -> Self {
        let ckptignore = project.config_text(IGNORE_FILE).unwrap_or_else(|error| {
            project.warn(format!("{error}; turns go on without it"));
            String::new()
        });
        let rules: Vec<_> = [&ckptignore].into_iter().chain(&scope.watched).cloned().collect();
        let guards = move || {
            Guards::new(&Settings::default(), &ckptignore)
                .watching(&scope.watched, || project.ignores_case())
        };
        let (files, unread, is_too_large, folders, unseen) = Default::default();
        Self {
            project,
            objects,
            cache,
            guards: LazyLock::new(Box::new(guards)),
            rules: Id::of(rules.join("\0").as_bytes()),
            max_file_size: scope.max_file_size,
            max_files: max_files(),
            started: clock::nanoseconds(),
            files,
            unread,
            is_too_large,
            folders,
            unseen,
        }
    }

    pub fn run(self) -> io::Result<Found> {
        let top = Place {
            dir: self.project.dir.clone(),
            path: RelPath::ROOT,
            gitignore: Stack::default(),
            inherited: None,
            rules: self.rules,
        };
        let (stamp, cached) = (self.trusted(&top.dir.stat_self()?), self.cache.folder(&top.path));
        let tree = self.folder(top, stamp, cached)?;
        Ok(Found {
            tree: tree.ok_or_else(|| io::Error::other("the root cannot be listed"))?,
            files: self.files.load(Relaxed),
            unread: self.unread.load(Relaxed),
            folders: mem::take(&mut locked(&self.folders)),
            unseen: mem::take(&mut locked(&self.unseen)),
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
        let names: Vec<(&[u8], Option<&Seen>)> =
            if cached.as_ref().is_some_and(|cached| cached.lists(stamp)) {
                known.iter().map(|seen| (&**seen.name, Some(seen))).collect()
            } else {
                let Ok(listed) = place.dir.list() else { return Ok(None) };
                listing = listed;
                let find = |name: &[u8]| known.binary_search_by(|it| it.name.cmp(name.into())).ok();
                let names = listing.iter().map(|(name, _)| &name[..]);
                let names = names.filter(|name| !self.project.is_reserved(&place.path.join(name)));
                names.map(|name| (name, find(name).map(|at| &known[at]))).collect()
            };
        self.count(names.len())?;

        if names.iter().any(|(name, _)| *name == gitignore::FILE.as_bytes())
            && let Some(bytes) = self.gitignore_in(&place)
        {
            place.rules = Id::of(&[&place.rules.0, place.path.as_bytes(), b"\0", &bytes].concat());
            place.gitignore = place.gitignore.with_file(&place.path, bytes);
        }
        let same_rules = cached.as_ref().is_some_and(|folder| folder.rules == place.rules);
        // Most names are files as they were, and cost a stat and nothing else.
        let is_settled = |at: usize| same_rules && self.is_as_seen(&place.dir, names[at].1);
        let unsettled = (0..names.len()).into_par_iter().with_min_len(STATS_IN_TASK);
        let unsettled: Vec<_> = unsettled.filter(|&at| !is_settled(at)).collect();
        let look = |at: usize| Ok((at, self.name(&place, names[at].0, names[at].1, same_rules)?));
        let looked_at = unsettled.into_par_iter().map(look).collect::<io::Result<Vec<_>>>()?;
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
                let seen: Vec<_> = seen.filter(|seen| seen.state != State::Absent).collect();
                let entry = |it: &Seen| Entry {
                    name: it.name.into(),
                    state: it.state.clone(),
                    tree: it.tree,
                };
                let tree = self.objects.put_tree(seen.iter().map(entry).collect())?;
                let folder = Folder { stamp, rules: place.rules, tree, names: seen };
                (tree, Some(postcard::to_stdvec(&folder).map_err(io::Error::other)?))
            }
        };
        locked(&self.folders).push((place.path, record));
        Ok(Some(tree))
    }

    /// Going without a file's rules only makes a checkpoint hold more. Failing would let an agent
    /// disable its own undo.
    fn gitignore_in(&self, place: &Place) -> Option<Vec<u8>> {
        let read = gitignore::read(&place.dir, &place.gitignore);
        if let Err(error) = &read
            && error.kind() == io::ErrorKind::FileTooLarge
        {
            let folder = &place.path;
            self.project.warn(format!("{folder}: {error}; turns go on without its rules"));
        }
        read.ok()?
    }

    fn is_as_seen(&self, dir: &Dir, known: Option<&Seen>) -> bool {
        let Some(Seen { name, stamp: Some(stamp), .. }) = known else { return false };
        let stat = dir.stat(name).ok().flatten().filter(|stat| stat.size <= self.max_file_size);
        stat.and_then(|stat| self.trusted(&stat)) == Some(*stamp)
    }

    fn name<'n>(
        &self,
        place: &Place,
        name: &'n [u8],
        known: Option<&Seen>,
        same_rules: bool,
    ) -> io::Result<Seen<'n>> {
        let mut seen = Seen {
            name: name.into(),
            verdict: None,
            stamp: None,
            state: State::Absent,
            tree: None,
        };
        // A folder has to be opened anyway, and asking it costs less than a second look-up.
        let was_entered = known.is_some_and(|known| known.tree.is_some());
        let opened = was_entered.then(|| place.dir.child(name).ok().flatten()).flatten();
        let stat =
            opened.as_ref().map_or_else(|| place.dir.stat(name), |it| it.stat_self().map(Some));
        let stat = match stat {
            Ok(Some(stat)) => stat,
            Ok(None) => return Ok(seen),
            Err(_) => return Ok(Seen { state: State::UNREADABLE, ..seen }),
        };
        let is_folder = stat.kind == Kind::Folder;
        let verdict = known.and_then(|it| it.verdict).filter(|it| same_rules && it.1 == is_folder);
        let excluded = verdict.map_or_else(|| self.judge(place, name, is_folder, false), |it| it.0);
        seen.verdict = Some((excluded, is_folder));

        if is_folder {
            (seen.state, seen.tree) = self.subfolder(place, name, &stat, opened, excluded)?;
            if place.inherited.is_none() && excluded.or(seen.state.skip()).is_some() {
                locked(&self.unseen).push(place.path.join(name));
            }
        } else if let Some(why) = excluded {
            seen.state = State::skipped(why, &stat);
        } else {
            let max_size = size_limit(&place.path, name, self.max_file_size);
            let mut stamp = self.trusted(&stat).filter(|_| stat.size <= max_size);
            seen.state = match known.filter(|known| stamp.is_some() && known.stamp == stamp) {
                Some(known) => known.state.clone(),
                None if (1..=max_size).contains(&stat.size) && self.is_out_of_time() => {
                    self.unread.fetch_add(stat.size, Relaxed);
                    State::UNREADABLE
                }
                None => state_of(&place.dir, name, &stat, max_size, |file| {
                    let content =
                        self.objects.put_file(file, &place.path.join(name), Objects::has)?;
                    if content.as_ref().is_some_and(|content| content.may_be_mapped) {
                        stamp = None;
                    }
                    Ok(content.map(|content| (content.id, content.size)))
                })?,
            };
            seen.stamp = stamp.filter(|_| seen.state.is_held());
        }
        Ok(seen)
    }

    fn subfolder(
        &self,
        place: &Place,
        name: &[u8],
        stat: &Stat,
        opened: Option<Dir>,
        mut excluded: Option<Skip>,
    ) -> io::Result<(State, Option<Id>)> {
        let path = place.path.join(name);
        let is_worth_entering =
            |why| self.guards.lifts_inside(&path) || self.guards.watches_inside(&path, why);
        let shut = |excluded: Option<Skip>| excluded.filter(|&why| !is_worth_entering(why));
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
            excluded = self.judge(place, name, true, true);
            if let Some(why) = shut(excluded) {
                return Ok((State::skipped(why, stat), None));
            }
        }
        let rules = excluded
            .map_or(place.rules, |why| Id::of(&[&place.rules.0[..], &[why as u8]].concat()));
        let gitignore = place.gitignore.clone();
        let tree =
            self.folder(Place { dir, path, gitignore, inherited: excluded, rules }, stamp, cached)?;
        Ok((tree.map_or(State::UNREADABLE, |_| State::Folder { mode: stat.mode }), tree))
    }

    fn judge(&self, place: &Place, name: &[u8], is_folder: bool, is_cache: bool) -> Option<Skip> {
        let Place { gitignore, inherited, .. } = place;
        let (path, inherited) = (&place.path.join(name), *inherited);
        self.guards.exclusion_from_turns(Candidate {
            path,
            is_folder,
            is_cache,
            inherited,
            gitignore,
        })
    }

    /// A stat says that nothing has changed only if it had settled before this scan began.
    fn trusted(&self, stat: &Stat) -> Option<Stamp> {
        stat.is_settled_at(self.started).then(|| stat.into())
    }

    /// Asked before each file is read.
    fn is_out_of_time(&self) -> bool {
        let Some(deadline) = self.project.deadline else { return false };
        #[cfg(debug_assertions)]
        if let Some(most) = test_limit("CKPT_TEST_HOOK_READS") {
            static READS: AtomicUsize = AtomicUsize::new(0);
            return READS.fetch_add(1, Relaxed) >= most;
        }
        Instant::now() >= deadline
    }

    fn count(&self, more: usize) -> io::Result<()> {
        let files = self.files.fetch_add(more, Relaxed) + more;
        // Names are counted far more quickly than files are stored, so a refusal need not wait.
        let is_first_sight = files > self.max_files / 20 + 2 * self.cache.files;
        let is_over = || self.project.has_over(self.max_files, &self.guards);
        if files > self.max_files || is_first_sight && *self.is_too_large.get_or_init(is_over) {
            return Err(io::Error::other(TreeTooLarge::Files(self.max_files)));
        }
        self.project.progress(Progress::Capturing { files, expected: self.cache.files });
        Ok(())
    }
}

/// A rule file is held however low the limit is, or a turn could hide its own changes.
pub fn size_limit(folder: &RelPath, name: &[u8], max_file_size: u64) -> u64 {
    if is_rule_file(folder, name) { 64 << 20 } else { max_file_size }
}

fn max_files() -> usize {
    #[cfg(debug_assertions)]
    if let Some(limit) = test_limit("CKPT_TEST_MAX_FILES") {
        return limit;
    }
    2_000_000
}

#[cfg(debug_assertions)]
fn test_limit(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok()
}
