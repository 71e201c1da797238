//! A git folder. One that is missing comes back as it was. In one that is there, only `--full` writes: it
//! sets what the turns changed, under git's locks, and never removes an object.

use std::collections::BTreeSet;
use std::io;

use super::change::{Change, Stretch, Whole};
use super::kind::{Kind, Spot, Step, Survey, find};
use super::present::Present;
use super::way::{Case, Deed, Route, Way};
use crate::disk::{LockFile, RelPath};
use crate::project::git_files::{CONFIG, HEAD, INDEX, PACKED_REFS, Part, SHALLOW};
use crate::project::gitignore::GitRules;
use crate::project::guard::Skip;
use crate::project::{Project, git, reftable};
use crate::text::some_of;
use crate::tree::{self, Area, Checkpoint, Delta, FolderKind, Overlay, State, View};
use crate::turn::git::{
    GitAccount, Layout, Snapshot, Thing, innermost_folder, is_back, is_only_of_mode, lacking,
    meaning, meaning_between, rewrite,
};
use crate::turn::store::Reader;

/// Without it, git no longer takes the folder for a repository.
const REMOVE_HEAD: Step = Step(-3);
const REMOVE_ALL: Step = Step(-2);
/// Nothing ever refers to an object or a table that is not there.
const OBJECTS: Step = Step(2);
const REFS: Step = Step(3);
const WRITE_HEAD: Step = Step(4);
/// Before the loose refs go, which would otherwise uncover older values.
const WRITE_PACKED_REFS: Step = Step(5);
const REMOVE_REFS: Step = Step(6);

/// Its root is its git folder. A submodule has its own, inside the outer one's.
pub struct Repository;

impl Kind for Repository {
    fn name(&self) -> Option<&'static str> {
        Some("repository")
    }

    fn root_of(&self, spot: &Spot) -> io::Result<Option<RelPath>> {
        self.root_in(spot)?
            .map(|outermost| innermost_folder(spot.views, &outermost, &spot.delta.path))
            .transpose()
    }

    fn root_in(&self, Spot { around, .. }: &Spot) -> io::Result<Option<RelPath>> {
        Ok(around
            .clone()
            .filter(|(_, kind)| matches!(kind, FolderKind::Git))
            .map(|(folder, _)| folder))
    }

    fn is_folder(&self) -> bool {
        true
    }

    fn meaning(
        &self,
        views: [View; 2],
        folder: &RelPath,
        files: Vec<Delta>,
    ) -> io::Result<Vec<Delta>> {
        meaning(views, folder, files)
    }

    fn account(
        &self,
        views: [View; 2],
        folder: &RelPath,
        changes: &[Delta],
    ) -> io::Result<Option<GitAccount>> {
        let layout = Layout::of(&views, folder)?;
        GitAccount::of([&layout.at(views[0])?, &layout.at(views[1])?], changes).map(Some)
    }

    fn way_back(&self, survey: &mut Survey, folder: &RelPath, whole: &Whole) -> io::Result<()> {
        let is_interleaved = whole
            .parts
            .iter()
            .any(|part| survey.changes.get(part).is_some_and(|changes| changes.len() > 1));
        let (modes, own): (Vec<_>, Vec<_>) = survey
            .take(whole)
            .into_iter()
            .partition(|(_, change)| change.before.is_but_for_mode(&change.after));
        if !modes.is_empty() {
            let way = way_to_old_modes(survey, folder, &modes, whole.stretch)?;
            survey.cases.push(Case::new(folder, Area::Git, way));
        }
        if !survey.joins_outer(folder) && !own.is_empty() {
            let Survey { store, present, is_full, is_redo, cases, .. } = survey;
            let is_unclear = own.iter().any(|(_, change)| change.unclear);
            let own = own.into_iter().map(|(path, change)| change.at(path)).collect();
            let changed = Changed {
                store,
                folder,
                stretch: whole.stretch,
                now: store.objects.view(present.now),
                own,
                is_unclear,
                is_interleaved,
                is_redo: *is_redo,
            };
            cases.extend(changed.way_back(present, *is_full)?);
        }
        Ok(())
    }

    /// The caller has made sure that the repository is missing.
    fn way_to(
        &self,
        store: &Reader,
        _: &mut Present,
        folder: &RelPath,
        _: Area,
        source: Checkpoint,
    ) -> io::Result<Vec<Case>> {
        Case::bringing_back(store.objects.view(source), folder)
    }

    /// Under the locks, each file has to be as the plan found it, or else none is written.
    fn claim(
        &self,
        store: &Reader,
        views: [View; 2],
        folder: &RelPath,
        deltas: &[&Delta],
        locks: &mut Vec<(RelPath, LockFile)>,
    ) -> io::Result<()> {
        let (top, layout) = (store.project.dir_for(folder)?, Layout::of(&views, folder)?);
        let goes = |folder: RelPath| {
            deltas
                .iter()
                .any(|delta| delta.path == folder && !delta.before.is_but_for_mode(&delta.after))
        };
        for delta @ Delta { path, before, after } in deltas {
            let is_file = !before.is_folder() && !after.is_folder() && !is_only_of_mode(delta);
            let Some(dir) = top
                .descend(&path.parent())?
                .filter(|_| is_file && has_lock(&layout, path) && !path.ancestors().any(goes))
            else {
                continue;
            };
            let is_done = tree::is_applied(&top, delta);
            if !is_done || LockFile::is_left_over(&dir, path.name()) {
                locks.push((
                    path.clone(),
                    LockFile::take(&dir, path.name())?
                        .ok_or_else(|| io::Error::other(at_work(path)))?,
                ));
            }
            if !is_done
                && !tree::is_applied(&top, &Delta { after: before.clone(), ..Delta::clone(delta) })
            {
                return Err(io::Error::other(format!("git has written {path} in the meantime")));
            }
        }
        Ok(())
    }

    fn steps(
        &self,
        _: &Reader,
        folder: &RelPath,
        all: &[Delta],
        delta: &Delta,
    ) -> Vec<(Step, Delta)> {
        let Delta { path, before, after } = delta;
        let (name, goes) = (path.name(), *after == State::Absent);
        let is_head = name == HEAD.as_bytes() && !path.names().any(|name| name == b"logs");
        let is_object = path.names().any(|name| name == b"objects")
            || name.ends_with(b".ref")
            || name.starts_with(b"sharedindex.");
        // `refs/heads/a/b` has to make way for `refs/heads/a`.
        let becomes_file =
            |folder| find(all, &folder).is_some_and(|delta| delta.after.content().is_some());
        let step = match find(all, folder) {
            Some(whole) if whole.after == State::Absent && is_head => REMOVE_HEAD,
            Some(whole) if whole.after == State::Absent => REMOVE_ALL,
            _ if goes && !path.ancestors().any(becomes_file) => REMOVE_REFS,
            // A folder that becomes read-only takes no file in a later step.
            _ if !goes && (is_object || after.is_folder() || is_only_of_mode(delta)) => OBJECTS,
            _ if is_head || name == reftable::LIST.as_bytes() => WRITE_HEAD,
            _ if name == PACKED_REFS.as_bytes() && *before != State::Absent => WRITE_PACKED_REFS,
            _ => REFS,
        };
        vec![(step, delta.clone())]
    }

    fn is_in_reserved_place(&self) -> bool {
        true
    }
}

/// Whether git takes a lock before it writes the file at `path`.
fn has_lock(Layout { common, linked }: &Layout, path: &RelPath) -> bool {
    let name =
        path.below(linked.as_ref().filter(|linked| path.is_within(linked)).unwrap_or(common));
    matches!(Part::of(name), Part::Ref | Part::Index)
        || [CONFIG, "config.worktree", SHALLOW, PACKED_REFS, "reftable/tables.list"]
            .iter()
            .any(|known| name == known.as_bytes())
}

fn at_work(path: &RelPath) -> String {
    format!("git is at work there; if it is not, remove {path}.lock, which it has left behind")
}

/// Modes are not what a repository holds, so they go back with no `--full`.
fn way_to_old_modes(
    survey: &Survey,
    folder: &RelPath,
    changes: &[(RelPath, Change)],
    stretch: Stretch,
) -> io::Result<Way> {
    let (now, mut obstacle, mut is_due) =
        (survey.store.objects.view(survey.present.now), None, false);
    for (path, change) in changes {
        let state = now.state(path)?;
        if state.is_but_for_mode(&change.before) && state != change.before {
            is_due = true;
            obstacle =
                obstacle.or(change.unclear.then_some("it is unclear who changed its permissions"));
            obstacle = obstacle
                .or((state != change.after).then_some("its permissions were changed since"));
        }
    }
    if !is_due {
        return Ok(Way::Arrived);
    }
    let modes =
        now.diff(stretch.from, folder)?.into_iter().map(|(_, delta)| delta).filter(is_only_of_mode);
    let writes = modes.map(|delta| (delta.path, delta.after)).collect();
    let deed = Deed::new("changed permissions", false);
    Ok(Route {
        writes,
        deed,
        is_refill: !folder.is_outside(),
        obstacle: obstacle.map(String::from),
        ..Route::default()
    }
    .into())
}

struct Changed<'a> {
    store: &'a Reader<'a>,
    folder: &'a RelPath,
    stretch: Stretch,
    now: View<'a>,
    /// What the turns changed in it.
    own: Vec<Delta>,
    is_unclear: bool,
    /// Someone else has changed one of those in between.
    is_interleaved: bool,
    is_redo: bool,
}

impl Changed<'_> {
    fn way_back(&self, present: &mut Present, is_full: bool) -> io::Result<Vec<Case>> {
        let &Self { store, folder, stretch, .. } = self;
        let only = |way: Way| Ok(vec![Case::new(folder, Area::Git, way)]);
        let [from, to] = stretch.ends(&store.objects);
        let [was_there, was_left, is_there] = [from, to, self.now]
            .map(|view| view.state(folder).is_ok_and(|state| state != State::Absent));
        if !is_there && store.project.dir_for(folder)?.stat_path(folder)?.is_some() {
            // The project has left it since, and checkpoints no longer follow it.
            return only(Way::NeverHeld(Skip::Reserved));
        }
        let is_outermost = from
            .folder_around(stretch.to, folder)?
            .is_some_and(|(outermost, _)| outermost == *folder);
        if !is_there && !was_left && (is_full || is_outermost) {
            return Case::bringing_back(store.objects.view(stretch.alone_from), folder);
        }
        if !was_there && folder.is_outside() {
            // It may be an old one that the project has only joined.
            store.project.warn(format!(
                "{folder} stays, since a repository outside the project is never removed"
            ));
            return only(Way::Arrived);
        }

        let layout = Layout::of(&[from, to, self.now], folder)?;
        let snapshots @ [then, left, now] =
            [&layout.at(from)?, &layout.at(to)?, &layout.at(self.now)?];
        let mut due = Vec::new();
        for delta in &self.own {
            due.extend((!is_back(snapshots, delta)?).then(|| delta.clone()));
        }
        if due.is_empty() {
            return only(Way::Arrived);
        }
        let account = GitAccount::of([then, left], &due)?;
        let mut objects = lacking(&then.common.folder, &now.common.folder)?;
        if stretch.is_shared() {
            objects.extend(lacking(
                &layout.at(store.objects.view(stretch.alone_from))?.common.folder,
                &now.common.folder,
            )?);
        }
        let locked = due.iter().map(|delta| &delta.after).filter(|state| state.is_unreadable());
        let needed = due
            .iter()
            .map(|delta| &delta.before)
            .chain(objects.values())
            .chain(locked)
            .filter_map(State::skip);
        if let Some(why) = needed
            .chain(then.sections().chain(now.sections()).filter_map(|refs| refs.unknown))
            .next()
        {
            store.project.warn(format!("{folder}: {}", account.summary()));
            return only(Way::NeverHeld(why));
        }
        let deed = Deed::new(account.summary(), !account.lost.is_empty());
        let mut route = Route { deed, binds_source: account.has_checked_out, ..Route::default() };
        if !is_full {
            return only(route.into());
        }

        let stash = self.mind_the_rest_of_the_worktree([then, left], &account)?;
        let is_stash_due = due.iter().any(|delta| Thing::of(now, delta) == Thing::Stash);
        route.obstacle = stash.filter(|_| is_stash_due).or(self.obstacle(
            now,
            &account.recovery,
            !objects.is_empty(),
        )?);
        if !is_there {
            let mut cases = Case::bringing_back(from, folder)?;
            if let Some(Case { way: Way::Open(refill), .. }) = cases.first_mut() {
                refill.obstacle = route.obstacle;
            }
            return Ok(cases);
        }
        if was_there {
            (route.writes, route.additions) = (
                rewrite(snapshots, &due, &mut |bytes, mode| present.new_file(bytes, mode))?,
                objects,
            );
        } else {
            match Route::removal(self.now, folder)? {
                Ok(writes) => route.writes = writes,
                Err(why) => return only(Way::NeverHeld(why)),
            }
        }
        route.bar = bar(store.project, &layout, now, &due, &route.writes)?;
        only(route.into())
    }

    /// Whether someone else has changed what would be written, or has built on it.
    fn has_moved_on(&self, now: &Snapshot) -> io::Result<bool> {
        let [from, to] = self.stretch.ends(&self.store.objects);
        let mut others = meaning_between([to, self.now], self.folder)?;
        if self.stretch.is_shared() {
            others.extend(meaning_between([from, to], self.folder)?.into_iter().filter(|delta| {
                self.own.iter().all(|own| (&own.path, &own.after) != (&delta.path, &delta.after))
            }));
        }
        let head = now.own().target(HEAD)?.unwrap_or_default();
        let is_of_checkout = |delta: &Delta| match Thing::of(now, delta) {
            Thing::Ref(name) => {
                name == HEAD.as_bytes() || head.strip_prefix(b"ref: ") == Some(name)
            }
            thing => matches!(thing, Thing::File(Part::Index, _)),
        };
        let matters = |other: &Delta| {
            self.own.iter().any(|own| match Thing::of(now, own) {
                Thing::All => matches!(
                    Thing::of(now, other),
                    Thing::Ref(_) | Thing::Stash | Thing::File(Part::Index, _)
                ),
                _ => own.path == other.path || is_of_checkout(own) && is_of_checkout(other),
            })
        };
        Ok(self.is_interleaved || others.iter().any(matters))
    }

    /// A project in a subfolder has only a part of what git writes. Returns why a stash has to stay.
    fn mind_the_rest_of_the_worktree(
        &self,
        [then, left]: [&Snapshot; 2],
        account: &GitAccount,
    ) -> io::Result<Option<String>> {
        let project = self.store.project;
        let repository = GitRules::for_turns(project.root()).repository;
        let Some(part) = repository
            .relative(project.root())
            .filter(|part| !part.is_root() && self.folder.is_outside())
        else {
            return Ok(None);
        };
        if account.has_checked_out || !account.lost.is_empty() {
            let [old, new] = [then, left]
                .map(|snapshot| snapshot.own().folder.staged().ok().flatten().unwrap_or_default());
            let [old, new] = [&old, &new].map(|staged| {
                staged.iter().map(|entry| (&entry.path, entry.id)).collect::<BTreeSet<_>>()
            });
            let differing =
                old.symmetric_difference(&new).filter_map(|(path, _)| RelPath::new(&path[..]));
            let beyond =
                some_of(differing.filter(|path| !path.is_within(&part)).collect::<BTreeSet<_>>());
            if !beyond.is_empty() {
                project.warn(format!("outside the project, so left as git wrote it: {beyond}; `git status` shows that"));
            }
        }
        let has_stashed = !self.is_redo && !left.stash_since(then)?.pushed.is_empty();
        Ok(has_stashed.then(|| "the turn's stash may have work from outside the project; `git stash pop` brings that back".to_owned()))
    }

    fn obstacle(
        &self,
        now: &Snapshot,
        recovery: &[String],
        lacks_objects: bool,
    ) -> io::Result<Option<String>> {
        let mut why = match () {
            () if self.has_moved_on(now)? => "git has moved on since",
            () if self.is_unclear => "it is unclear who changed it",
            () => return Ok(None),
        }
        .to_owned();
        if !recovery.is_empty() {
            let project = self.store.project;
            let git = match self.folder.parent() {
                top if top.is_root() && self.folder.name() == git::FOLDER.as_bytes()
                    || top.is_outside() =>
                {
                    "git".to_owned()
                }
                _ if self.folder.name() != git::FOLDER.as_bytes() => {
                    format!("git --git-dir {}", project.argument(self.folder))
                }
                top => format!("git -C {}", project.argument(&top)),
            };
            let commands: Vec<_> =
                recovery.iter().map(|words| format!("`{git} {words}`")).collect();
            why += &format!("; to recover each ref by hand: {}", commands.join(", "));
            if lacks_objects {
                why +=
                    " (if git lacks an object, --full --skip-conflicts adds it, and moves no ref)";
            }
        }
        Ok(Some(why))
    }
}

fn bar(
    project: &Project,
    layout: &Layout,
    now: &Snapshot,
    due: &[Delta],
    writes: &Overlay,
) -> io::Result<Option<String>> {
    let (own, top) = (&now.own().folder.path, project.dir_for(&layout.common)?);
    let busy = [own.join(INDEX), own.join(HEAD), layout.common.join(PACKED_REFS)];
    let is_locked = |path: &&RelPath| matches!(top.descend(&path.parent()), Ok(Some(dir)) if LockFile::is_taken(&dir, path.name()));
    if let Some(path) =
        writes.keys().filter(|path| has_lock(layout, path)).chain(&busy).find(is_locked)
    {
        return Ok(Some(at_work(path)));
    }
    let elsewhere = now.others_since(now)?.branches;
    for delta in due {
        let branch = match (Thing::of(now, delta), &delta.before) {
            (Thing::Ref(b"HEAD"), State::Symlink { target }) => target.strip_prefix(b"ref: "),
            (Thing::Ref(name), _) if now.common.state(name)? != State::Absent => Some(name),
            _ => None,
        };
        if let Some(branch) = branch.and_then(|branch| elsewhere.get(branch)) {
            return Ok(Some(format!(
                "another worktree has checked out {branch} since; have that leave it first"
            )));
        }
    }
    Ok(None)
}
