//! Taking back what turns did to a repository. One that is missing comes back as it was. In one that
//! is there, only `--full` writes: it sets what the turns changed, and never removes an object.

use std::collections::BTreeSet;
use std::{io, mem};

use super::plan::{Hindrance, Plan, Rest};
use crate::disk::RelPath;
use crate::project::git;
use crate::project::git_files::{self, HEAD, PACKED_REFS, Part};
use crate::tree::{Area, Checkpoint, Delta, State};
use crate::turn::query::{
    Change, Changes, GitFolder, Stretch, account_for, changes_in, git_deltas, value_of,
};
use crate::turn::store::Reader;

const LOCKS: [&str; 3] = ["index.lock", "HEAD.lock", "packed-refs.lock"];

struct Repository<'a> {
    store: &'a Reader<'a>,
    folder: &'a RelPath,
    stretch: Stretch,
    /// What the turns changed in it.
    own: Vec<(RelPath, Change)>,
}

/// Takes all that is git's out of `changes`.
pub fn take_back_repositories(
    plan: &mut Plan,
    store: &Reader,
    changes: &mut Changes,
    is_full: bool,
) -> io::Result<()> {
    for (folder, stretch) in &mem::take(&mut changes.repositories) {
        let own = changes_in(&store.objects, changes, folder, stretch)?;
        own.iter().for_each(|(path, _)| drop(changes.by_path.remove(path)));
        // A submodule's folder comes or goes with the one that it is in.
        if own.is_empty() || plan.wanted.contains_key(folder) {
            continue;
        }
        plan.data.extend(git::folder_around(folder));
        let mut sources = changes.by_path.values().flatten().filter(|it| it.area == Area::Source);
        let repository = Repository { store, folder, stretch: *stretch, own };
        repository.take_back(plan, is_full, sources.next().is_some())?;
    }
    Ok(())
}

/// Plans for the git folder at `folder`, which is missing, to be as it is in `source`.
pub fn bring_back_repository(
    plan: &mut Plan,
    store: &Reader,
    folder: &RelPath,
    checkpoint: Checkpoint,
) -> io::Result<()> {
    plan.data.extend(git::folder_around(folder));
    for (path, state) in
        (GitFolder { objects: &store.objects, checkpoint, path: folder }).all_in("")?
    {
        match store.objects.unless_purged(state) {
            State::Skipped { why, .. } => {
                drop(plan.hindered.insert(folder.clone(), Hindrance::Unprotected(why)))
            }
            state => drop(plan.wanted.insert(path, state)),
        }
    }
    Ok(())
}

impl Repository<'_> {
    fn at(&self, checkpoint: Checkpoint) -> GitFolder<'_> {
        GitFolder { objects: &self.store.objects, checkpoint, path: self.folder }
    }

    fn exists_at(&self, checkpoint: Checkpoint) -> io::Result<bool> {
        Ok(self.store.objects.lookup_with_data(checkpoint, self.folder)? != State::Absent)
    }

    fn take_back(&self, plan: &mut Plan, is_full: bool, has_source: bool) -> io::Result<()> {
        let (Self { store, folder, stretch, .. }, is_there) = (self, self.exists_at(plan.now)?);
        let is_outermost = git::folder_around(folder).as_ref() == Some(*folder);
        if !is_there && !self.exists_at(stretch.to)? && (is_full || is_outermost) {
            return bring_back_repository(plan, store, folder, stretch.alone_from);
        }
        let due = self.not_back_yet(plan)?;
        if due.is_empty() {
            return Ok(());
        }
        let account = account_for(&store.objects, folder, stretch, &due)?;
        let objects = self.missing_objects(plan)?;
        let needed = due.iter().map(|it| &it.1.before).chain(objects.iter().map(|it| &it.after));
        if let Some(why) = needed.cloned().find_map(|it| store.objects.unless_purged(it).skip()) {
            store.project.warn(format!("{folder}: {}", account.summary()));
            plan.hindered.insert((*folder).clone(), Hindrance::Unprotected(why));
            return Ok(());
        }
        if !is_full {
            if account.has_checked_out && has_source && !plan.force {
                let why = "the turn checked out another commit, which only --full takes back";
                plan.hindered.insert((*folder).clone(), Hindrance::Conflict(why.into()));
            }
            let (reason, is_loss) = (account.summary(), !account.lost.is_empty());
            plan.rest.insert((*folder).clone(), Rest { reason, is_loss, area: Area::Git });
            return Ok(());
        }

        let lacks_objects = !objects.is_empty();
        if is_there {
            plan.wanted.extend(objects.into_iter().map(|delta| (delta.path, delta.after)));
        }
        if let Some(why) = self.conflict(plan, &account.recovery, lacks_objects)? {
            plan.hindered.insert((*folder).clone(), Hindrance::Conflict(why));
            return Ok(());
        }
        match (self.exists_at(stretch.from)?, is_there) {
            (false, _) => self.remove(plan),
            (true, false) => bring_back_repository(plan, store, folder, stretch.from),
            (true, true) => self.set(plan, due),
        }
    }

    fn not_back_yet(&self, plan: &Plan) -> io::Result<Vec<(RelPath, Change)>> {
        let (now, mut due) = (self.at(plan.now), Vec::new());
        let packed = now.packed_refs()?;
        for (path, change) in &self.own {
            let name = path.below(self.folder);
            let state = self.store.objects.lookup_with_data(plan.now, path)?;
            let is_back = match (Part::of(name), change.before.content()) {
                (Part::Ref, _) => now.value(name, &packed)? == change.before,
                (Part::Index, Some(id)) if state != change.before && self.store.objects.has(id) => {
                    git_files::stage_the_same(&self.store.objects.read(id)?, &now.read(name)?)
                }
                _ => state == change.before,
            };
            due.extend((!is_back).then(|| (path.clone(), change.clone())));
        }
        Ok(due)
    }

    /// Objects are not read, so all that the repository had and has no more come back, also where
    /// git has only packed them anew.
    fn missing_objects(&self, plan: &Plan) -> io::Result<Vec<Delta>> {
        let mut missing = Vec::new();
        let Stretch { from, alone_from, .. } = self.stretch;
        for then in [from].into_iter().chain(self.stretch.is_shared().then_some(alone_from)) {
            missing.extend(self.store.objects.diff_with_data(plan.now, then, self.folder)?);
        }
        missing.retain(|delta| {
            delta.before == State::Absent && Part::of(delta.path.below(self.folder)) == Part::Object
        });
        Ok(missing)
    }

    fn conflict(
        &self,
        plan: &Plan,
        recovery: &[String],
        lacks_objects: bool,
    ) -> io::Result<Option<String>> {
        if plan.force {
            return Ok(None);
        }
        let project = self.store.project;
        let locks = LOCKS.map(|lock| self.folder.join(lock));
        if let Some(lock) =
            locks.iter().find(|lock| matches!(project.dir.stat_path(lock), Ok(Some(_))))
        {
            return Ok(Some(format!("git is at work there, or has left {lock} behind")));
        }
        let matters = |Delta { path, .. }: &Delta| {
            let part = Part::of(path.below(self.folder));
            matches!(part, Part::Ref | Part::Reftable | Part::StashLog | Part::Index)
                || self.own.iter().any(|(own, _)| own == path)
        };
        let since = git_deltas(&self.store.objects, [self.stretch.to, plan.now], self.folder)?;
        let mut why = match () {
            () if self.stretch.is_shared() || since.iter().any(matters) => "git has moved on since",
            () if self.own.iter().any(|it| it.1.unclear) => "it is unclear who changed it",
            () => return Ok(None),
        }
        .to_owned();
        if !recovery.is_empty() {
            let git = match self.folder.parent() {
                top if top.is_root() => "git".to_owned(),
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

    fn remove(&self, plan: &mut Plan) -> io::Result<()> {
        let all = self.at(plan.now).all_in("")?;
        match all.iter().find_map(|(_, state)| state.skip()) {
            Some(why) => {
                drop(plan.hindered.insert(self.folder.clone(), Hindrance::Unprotected(why)))
            }
            None => plan.wanted.extend(all.into_iter().map(|(path, _)| (path, State::Absent))),
        }
        Ok(())
    }

    /// A ref is written as a file of its own, which git prefers to a packed one.
    fn set(&self, plan: &mut Plan, due: Vec<(RelPath, Change)>) -> io::Result<()> {
        let (then, now) = (self.at(self.stretch.from), self.at(plan.now));
        let mode = if let State::File { mode, .. } = then.state(HEAD)? { mode } else { 0o644 };
        let mut removed = BTreeSet::new();
        for (path, Change { before, .. }) in &due {
            let name = path.below(self.folder);
            if Part::of(name) != Part::Ref {
                plan.wanted.insert(path.clone(), before.clone());
                continue;
            }
            let log = [b"logs/", name].concat();
            let state = match value_of(before) {
                Some(value) => plan.new_file([value, b"\n"].concat(), mode),
                None => State::Absent,
            };
            // A ref's log comes and goes with it. One that stays keeps the turn's commits in reach.
            let old_log = Some(then.state(&log)?).filter(|log| log.content().is_some());
            if state == State::Absent {
                removed.insert(name);
                plan.wanted.insert(self.folder.join(log), State::Absent);
            } else if let (Some(old_log), State::Absent) = (old_log, now.state(&log)?) {
                plan.wanted.insert(self.folder.join(log), old_log);
            }
            plan.wanted.insert(path.clone(), state);
        }
        let packed = now.read(PACKED_REFS)?;
        let left = git_files::without_refs(&packed, &removed);
        if left != packed {
            let state = plan.new_file(left, mode);
            plan.wanted.insert(self.folder.join(PACKED_REFS), state);
        }
        Ok(())
    }
}
