//! Bringing a listing up to date with the disk. No content is read here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, mem};

use rayon::prelude::*;

use super::listing::{Listing, Node, Role};
use super::shedding::{give_up, shed_beyond_limit};
use crate::clock;
use crate::disk::{Dir, Kind, RelPath, Stat, database};
use crate::project::git::Outer;
use crate::project::gitignore::Stack;
use crate::project::guard::{CACHE_TAG, Candidate, Guards, IGNORE_FILE, Skip};
use crate::project::settings::Settings;
use crate::project::{
    Project, SNAPSHOTS, file_of_bucket, git, is_bucket_or_log, is_repository_name, log, reftable,
};
use crate::tree::areas::WAY;
use crate::tree::folder_kind::FolderKind;
use crate::tree::probe::state_of;
use crate::tree::scope::{MAX_DEPTH, STATS_IN_TASK, max_data_files};
use crate::tree::state::{Id, Stamp, State};
use crate::watcher::Round;

type Names = BTreeMap<Vec<u8>, Role>;

/// Where a scan of source did not go on.
#[derive(Default)]
pub struct Edges {
    pub left_out: Vec<LeftOut>,
    /// Folders in which nothing has changed. What is left out in them is not in `left_out`.
    pub passed_over: BTreeSet<RelPath>,
    pub outer: Option<Outer>,
    /// Git folders outside the root that are still to be looked at, though the project may have left them.
    pub former: Vec<RelPath>,
}

/// A path at which source stops.
pub struct LeftOut {
    pub path: RelPath,
    pub why: Skip,
    /// Otherwise it is only listed, so that it can be known again under another name.
    pub is_data: bool,
}

struct Survey<'a> {
    project: &'a Project,
    guards: LazyLock<Guards, Box<dyn FnOnce() -> Guards + Send + 'a>>,
    /// For each folder of source that leads to data, the names in it that do.
    ways: BTreeMap<RelPath, Names>,
    passed_over: BTreeSet<RelPath>,
    round: &'a Round,
    /// Nanoseconds since the epoch.
    started: i64,
    has_same_rules: bool,
}

pub fn refresh(
    project: &Project,
    listing: &mut Listing,
    Edges { left_out, passed_over, outer, former }: &Edges,
    round: &Round,
    is_on: bool,
) -> io::Result<()> {
    // The scan of source has warned if it cannot be read.
    let ckptignore = project.config_text(IGNORE_FILE).unwrap_or_default();
    let rules = Some(Id::of(ckptignore.as_bytes()));
    let has_same_rules = mem::replace(&mut listing.rules, rules) == rules;
    listing.is_outdated |= !has_same_rules;
    let mut survey = Survey {
        project,
        guards: LazyLock::new(Box::new(move || Guards::new(&Settings::default(), &ckptignore))),
        ways: BTreeMap::new(),
        passed_over: BTreeSet::new(),
        round,
        started: clock::earliest_on_disk(project.root()),
        has_same_rules,
    };
    for path in passed_over.iter().filter(|path| listing.top.find(path).is_some()) {
        survey.add_way_to(path, Role::Way);
        survey.passed_over.insert(path.clone());
    }
    for &LeftOut { ref path, why, is_data } in left_out {
        let role = match why {
            _ if !is_data || !is_on => Role::Listed(why),
            Skip::Reserved if !survey.is_kept_out(path, true) => role_of_repository(path.name()),
            Skip::Reserved => Role::Listed(Skip::Ckptignore),
            _ => Role::Data,
        };
        survey.add_way_to(path, role);
    }
    for name in [SNAPSHOTS, log::FILE] {
        let path = RelPath::ROOT.join(name);
        if matches!(project.dir.stat(name), Ok(None)) {
            continue;
        }
        let is_held = is_on && !survey.is_kept_out(&path, name == SNAPSHOTS);
        survey
            .add_way_to(&path, if is_held { Role::Buckets } else { Role::Listed(Skip::Reserved) });
    }
    survey.way(&project.dir, &RelPath::ROOT, &mut listing.top);
    shed_beyond_limit(project, &RelPath::ROOT, &mut listing.top);

    let mut outer = outer.iter().map(|outer| &outer.folder).chain(former).peekable();
    if outer.peek().is_some()
        && is_on
        && !survey.is_kept_out(&RelPath::ROOT.join(git::FOLDER), true)
    {
        outer.for_each(|folder| survey.add_way_to(folder, Role::Git));
        let top = RelPath::ROOT.marked_outside();
        survey.way(&project.dir_for(&top)?, &top, &mut listing.around);
    } else {
        listing.is_outdated |= !mem::take(&mut listing.around).children.is_empty();
    }
    Ok(())
}

/// Whether a folder of reftables has other names by now than `listing` has. Its list may then name a table
/// that was not read, and that table's refs would seem to be lost.
pub fn has_outdated_reftables(project: &Project, listing: &Listing) -> bool {
    let mut folders =
        vec![(RelPath::ROOT, &listing.top), (RelPath::ROOT.marked_outside(), &listing.around)];
    while let Some((path, node)) = folders.pop() {
        if node.role == Role::Git && *node.name == *reftable::FOLDER.as_bytes() {
            let now =
                project.dir_for(&path).ok().and_then(|top| top.descend(&path).ok()??.list().ok());
            let is_table = |name: &&[u8]| name.ends_with(b".ref");
            let known = node
                .children
                .iter()
                .filter(|child| child.state != State::Absent)
                .map(|child| &*child.name);
            if now.is_some_and(|now| {
                !now.iter().map(|(name, _)| &name[..]).filter(is_table).eq(known.filter(is_table))
            }) {
                return true;
            }
        }
        let leads_on = |child: &&Node| {
            matches!(child.role, Role::Way | Role::Git) && !child.children.is_empty()
        };
        folders.extend(
            node.children.iter().filter(leads_on).map(|child| (path.join(&child.name), child)),
        );
    }
    false
}

impl Survey<'_> {
    fn add_way_to(&mut self, path: &RelPath, role: Role) {
        let is_known = self.ways.contains_key(&path.parent());
        self.ways.entry(path.parent()).or_default().insert(path.name().to_vec(), role);
        if !is_known && path.names().count() > 1 {
            self.add_way_to(&path.parent(), Role::Way);
        }
    }

    fn way(&self, dir: &Dir, path: &RelPath, node: &mut Node) {
        let mut names = self.ways.get(path).cloned().unwrap_or_default();
        for (name, role) in &mut names {
            if *role == Role::Data && database::is_companion(dir, name) {
                *role = Role::Log;
            }
        }
        node.set(WAY, None);
        node.set_owner(dir.stat_self().map(|stat| stat.owner).unwrap_or_default());
        take_names(node, names);
        node.children.par_iter_mut().for_each(|child| {
            if child.role == Role::Way {
                let path = path.join(&child.name);
                if self.passed_over.contains(&path) {
                    return;
                }
                return match dir.child(&child.name) {
                    Ok(Some(inner)) => self.way(&inner, &path, child),
                    _ => child.set(State::Absent, None),
                };
            }
            self.name(dir, path, child, true);
        });
    }

    /// Without `has_room`, a folder is not entered.
    fn name(&self, dir: &Dir, folder: &RelPath, node: &mut Node, has_room: bool) {
        if node.state.is_folder()
            && self.has_same_rules
            && self.round.is_unchanged(&folder.join(&node.name))
        {
            return;
        }
        let stat = match dir.stat(&node.name) {
            Ok(Some(stat)) => stat,
            Ok(None) => return node.set(State::Absent, None),
            Err(_) => return node.set(State::UNREADABLE, None),
        };
        node.set_owner(stat.owner);
        if stat.kind == Kind::Folder {
            self.round.meet(&folder.join(&node.name));
        }
        let stamp = stat.is_settled_at(self.started).then(|| Stamp::from(&stat));
        let is_as_seen = stamp.is_some() && stamp == node.stamp;
        match (node.role, stat.kind) {
            (Role::Listed(why), _) => node.set(skipped(why, &stat), None),
            (_, Kind::Folder) if is_as_seen && self.has_same_rules && !node.state.is_folder() => {}
            (_, Kind::Folder) if !has_room => give_up(node, &stat),
            (_, Kind::Folder) => self.folder(dir, &folder.join(&node.name), node, &stat),
            (_, Kind::File) if stat.is_placeholder => {
                let state =
                    State::of_placeholder(&stat, node.stamp.map(|stamp| (stamp, &node.state)));
                let stamp = state.is_held().then(|| Stamp::from(&stat));
                node.set(state, stamp)
            }
            _ if is_as_seen => {}
            (Role::Log, _) if stat.size == 0 => node.set(State::Absent, None),
            (_, Kind::File) => node.set(State::skipped(Skip::NotYetSaved, &stat), None),
            (_, Kind::Symlink) => {
                let link = state_of(dir, &node.name, &stat, 0, |_| Ok(None));
                node.set(link.unwrap_or(State::UNREADABLE), stamp);
            }
            // A server's socket holds nothing, and would only be reported at every turn.
            (_, Kind::Special) => node.set(State::Absent, None),
        }
    }

    fn folder(&self, parent: &Dir, path: &RelPath, node: &mut Node, stat: &Stat) {
        let stamp = stat.is_settled_at(self.started).then(|| Stamp::from(stat));
        let is_as_seen = stamp.is_some() && stamp == node.stamp && self.has_same_rules;
        let is_done = |child: &Node| child.state.content().is_some() && child.stamp.is_some();
        // Loose objects are too many to look at, and git never changes one.
        let is_of_loose_objects = node.role == Role::GitObjects && node.name.len() == 2;
        if is_as_seen && is_of_loose_objects && node.children.iter().all(is_done) {
            return;
        }
        let dir = match parent.child(&node.name) {
            Ok(Some(dir)) if path.names().count() <= MAX_DEPTH => dir,
            Ok(None) => return node.set(State::Absent, None),
            _ => return node.set(State::UNREADABLE, None),
        };
        if !is_as_seen {
            let Ok(listed) = dir.list() else { return node.set(State::UNREADABLE, None) };
            if node.role == Role::Data
                && listed.iter().any(|(name, _)| name == CACHE_TAG.as_bytes())
            {
                return node.set(skipped(Skip::Dependency, stat), stamp);
            }
            if listed.len() > max_data_files() {
                return give_up(node, stat);
            }
            let role = match FolderKind::of(|sign| sign.is_among(&listed, |(name, _)| name)) {
                Some(FolderKind::Git) if node.role == Role::Data => Role::Git,
                _ => node.role,
            };
            let with_role = |(name, kind): (Vec<u8>, Kind)| {
                Some((self.role_in(&dir, role, &path.join(&name), kind)?, name))
            };
            let names = listed.into_iter().filter_map(with_role).map(|(role, name)| (name, role));
            take_names(node, names.collect());
        }
        node.set(State::Folder { mode: stat.mode }, stamp);
        let count = node.children.len();
        let task = if count > STATS_IN_TASK { STATS_IN_TASK / 2 } else { 1 };
        // Millions of files are not all looked at just to find out which folder has most of them.
        let names = AtomicUsize::new(count);
        node.children.par_iter_mut().with_min_len(task).for_each(|child| {
            self.name(&dir, path, child, names.load(Relaxed) <= 3 * max_data_files());
            if !child.children.is_empty() {
                names.fetch_add(child.names(), Relaxed);
            }
        });
        if names.into_inner() > max_data_files() {
            shed_beyond_limit(self.project, path, node);
        }
    }

    /// The role of `path`, in a folder whose role is `outer`. `None` if it is not even listed.
    fn role_in(&self, dir: &Dir, outer: Role, path: &RelPath, kind: Kind) -> Option<Role> {
        let (name, is_folder) = (path.name(), kind == Kind::Folder);
        if self.project.is_never_held(path) {
            return None;
        }
        if outer == Role::Buckets {
            let is_kept_out = is_folder && self.is_bucket_kept_out(&file_of_bucket(path)?);
            let role = if is_kept_out { Role::Listed(Skip::Ckptignore) } else { Role::Buckets };
            return is_bucket_or_log(path).then_some(role);
        }
        if outer == Role::Opaque {
            let is_lock = name.ends_with(b".lock") || matches!(name, b"lock" | b"wlock");
            return (is_folder || !is_lock).then_some(outer);
        }
        if outer != Role::Data {
            // A lock that came back would stop git.
            let is_passing = !is_folder && (name.ends_with(b".lock") || name.starts_with(b"tmp_"));
            let is_objects = outer == Role::GitObjects || name == b"objects" && is_beside_head(dir);
            return match (is_objects, name) {
                (true, b"info") => Some(Role::Git),
                (true, _) => (!is_passing).then_some(Role::GitObjects),
                (false, _) => (is_folder || !name.ends_with(b".lock")).then_some(Role::Git),
            };
        }
        Some(match self.exclusion(path, is_folder) {
            Some(why @ (Skip::Ckptignore | Skip::Dependency)) => Role::Listed(why),
            _ if is_repository_name(name) => role_of_repository(name),
            _ if self.project.is_reserved(path) => return None,
            _ if !database::is_companion(dir, name) => Role::Data,
            _ if database::is_index(name) => return None,
            _ => Role::Log,
        })
    }

    /// What `.ckptignore` keeps out of turns must not get in by way of a forced snap. A folder among
    /// the buckets may stand for a file or for a folder.
    fn is_bucket_kept_out(&self, file: &RelPath) -> bool {
        [false, true].into_iter().any(|is_folder| self.is_kept_out(file, is_folder))
    }

    fn is_kept_out(&self, path: &RelPath, is_folder: bool) -> bool {
        self.exclusion(path, is_folder) == Some(Skip::Ckptignore)
    }

    /// What the guards say of `path` by itself, with no `.gitignore`.
    fn exclusion(&self, path: &RelPath, is_folder: bool) -> Option<Skip> {
        let gitignore = &Stack::default();
        let candidate = Candidate { path, is_folder, is_cache: false, inherited: None, gitignore };
        self.guards.exclusion(candidate)
    }
}

fn role_of_repository(name: &[u8]) -> Role {
    if matches!(FolderKind::named(name), Some(FolderKind::Opaque)) {
        Role::Opaque
    } else {
        Role::Git
    }
}

/// A branch can be called `objects` too.
fn is_beside_head(dir: &Dir) -> bool {
    matches!((dir.stat("HEAD"), dir.stat("config")), (Ok(Some(_)), Ok(Some(_))))
}

/// Gives `node` these children, and keeps what is known of those that it had in the same role.
fn take_names(node: &mut Node, names: Names) {
    let mut known = mem::take(&mut node.children).into_iter().peekable();
    for (name, role) in names {
        while known.next_if(|child| *child.name < *name).is_some() {
            node.is_changed = true;
        }
        let child = known.next_if(|child| *child.name == *name).filter(|child| child.role == role);
        node.children.push(child.unwrap_or_else(|| Node::new(name, role)));
    }
    node.is_changed |= known.next().is_some();
}

fn skipped(why: Skip, stat: &Stat) -> State {
    let stamp = if stat.kind == Kind::Folder { Stamp::lasting(stat) } else { stat.into() };
    State::Skipped { why, stamp: Some(stamp) }
}
