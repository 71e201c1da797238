//! Looking at turns as they are now, with an open turn's changes so far. It is rehearsed, so nothing
//! is written.

use std::cmp::Reverse;
use std::fs::File;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::SystemTime;

use crate::clock;
use crate::diff::{ChangeKind, Detail, FileDiff};
use crate::disk::{self, RelPath};
use crate::error::{Context, Error, ErrorCode, Report, Result};
use crate::project::Project;
use crate::text::some_of;
use crate::tree::{Area, Checkpoint, State};
use crate::turn::effects::{self, Selection};
use crate::turn::query::{BlamedLine, FileChange, Sessions};
use crate::turn::undo::{self, GoingBack, Preview, UndoOptions};
use crate::turn::{
    Access, FindingInfo, Moment, Transaction, Turn, TurnInfo, TurnRef, open, query, record, upkeep,
    write_committed,
};

/// Which turns to list. Each field that is set narrows it.
#[derive(Default)]
pub struct TurnFilter<'a> {
    pub session: Option<&'a str>,
    /// They changed something at or below one of these.
    pub paths: Vec<RelPath>,
    /// They were at work at or after this time.
    pub since: Option<SystemTime>,
    /// It is in their prompt or in a call's command or paths, in any letter case.
    pub text: Option<&'a str>,
    pub most: Option<usize>,
}

impl TurnFilter<'_> {
    pub fn has_any<'p>(&self, mut changed: impl Iterator<Item = &'p RelPath>) -> bool {
        self.paths.is_empty() || changed.any(|path| path.is_within_any(&self.paths))
    }
}

/// Newest first.
pub fn turns(project: &Project, filter: &TurnFilter) -> Result<Vec<TurnInfo>> {
    let store = match filter {
        TurnFilter { most: Some(most), session: None, since: None, text: None, paths }
            if paths.is_empty() =>
        {
            open::newest(project, *most)?
        }
        _ => open::if_any(project, Access::Rehearse)?,
    };
    store.map_or(Ok(Vec::new()), |mut store| list_turns(&mut store, filter))
}

/// `own` with the turns of the repository's other worktrees, newest first, each with its root.
pub fn with_other_worktrees(
    project: &Project,
    own: Vec<TurnInfo>,
    filter: &TurnFilter,
) -> Result<Vec<TurnInfo>> {
    let mut lists = vec![(project.root().to_owned(), own)];
    for worktree in
        upkeep::worktrees(project)?.into_iter().filter(|worktree| worktree.counterpart.is_some())
    {
        let mut other = worktree.project;
        other.audience = project.audience.clone();
        match turns(&other, filter) {
            _ if other.is_gone() => {}
            Ok(found) => lists.push((other.root().to_owned(), found)),
            Err(error) => project.warn(format!("{}: {error}", other.root().display())),
        }
    }
    let mut all = Vec::new();
    for (root, found) in lists {
        all.extend(found.into_iter().map(|turn| TurnInfo { root: Some(root.clone()), ..turn }));
    }
    all.sort_by_key(|turn| Reverse(turn.began));
    all.truncate(filter.most.unwrap_or(usize::MAX));
    Ok(all)
}

pub(super) fn list_turns(store: &mut Transaction, filter: &TurnFilter) -> Result<Vec<TurnInfo>> {
    let is_captured = capture_if_watched(store)?;
    let (since, text) = (filter.since.map(clock::seconds), filter.text.map(str::to_lowercase));
    let mentions = |turn: &Turn, text: &str| {
        let details = store.timeline.calls(turn.id).map(|call| store.detail_of(call));
        [store.prompt_of(turn)]
            .into_iter()
            .chain(details)
            .any(|it| it.to_lowercase().contains(text))
    };
    let is_wanted = |turn: &&Turn| {
        since.is_none_or(|since| turn.active >= since)
            && text.as_ref().is_none_or(|text| mentions(turn, text))
    };
    let most = filter.most.unwrap_or(usize::MAX);
    let candidates = store.timeline.newest_first(filter.session).filter(is_wanted);
    let candidates = candidates.take(if filter.paths.is_empty() { most } else { usize::MAX });
    let ids: Vec<_> = candidates.map(|turn| turn.id).collect();
    if !is_captured {
        capture_if_at_work(store, |id| ids.contains(&id))?;
    }

    let sessions = Sessions::of(&store.timeline);
    let turns = ids.iter().filter_map(|id| store.timeline.turns.get(id));
    let described = turns.map(|turn| query::describe(store, &sessions, turn));
    Ok(described.filter(|turn| turn.damaged || filter.has_any(turn.paths())).take(most).collect())
}

/// One turn, as it is recorded.
pub fn describe_turn(project: &Project, turn: TurnRef) -> Result<Option<TurnInfo>> {
    let store = open::existing(project, Access::Rehearse)?;
    Ok(store
        .turn(turn)
        .ok()
        .map(|turn| query::describe(&store, &Sessions::of(&store.timeline), turn)))
}

/// A burst that the watcher has not recorded yet is the turn that an undo would take back.
fn capture_if_watched(store: &mut Transaction) -> Result<bool> {
    let is_watched = record::is_watched(store);
    if is_watched {
        record::capture(store)?;
    }
    Ok(is_watched)
}

fn capture_if_at_work(store: &mut Transaction, is_asked_about: impl Fn(u64) -> bool) -> Result<()> {
    if store.timeline.turns_at_work().any(|turn| is_asked_about(turn.id)) {
        record::capture(store)?;
    }
    Ok(())
}

/// The id of the one session that `typed` is the start of, or else `typed`.
pub fn session_named(project: &Project, typed: &str) -> Result<String> {
    // Whatever keeps the store from being read is for the command to report.
    match Transaction::open(project, Access::Rehearse) {
        Ok(Some(store)) => Sessions::of(&store.timeline).named(typed).map(str::to_owned),
        _ => Ok(typed.to_owned()),
    }
}

/// The turns from number `first` on, with the labels that the caller may see.
pub fn turns_from(project: &Project, first: u64) -> Result<Vec<Turn>> {
    let store = open::existing(project, Access::Rehearse)?;
    let shown = |turn: &Turn| Turn { label: store.label_of(turn), ..turn.clone() };
    Ok(store.timeline.turns.range(first..).map(|(_, turn)| shown(turn)).collect())
}

/// A path that a question is about, or a database's URL.
pub fn locate(project: &Project, argument: &Path) -> Result<RelPath> {
    as_recorded(project, query::locate(project, argument)?)
}

fn locate_all(project: &Project, arguments: &[impl AsRef<Path>]) -> Result<Vec<RelPath>> {
    let paths = query::locate_all(project, arguments)?;
    paths.into_iter().map(|path| as_recorded(project, path)).collect()
}

/// `path` as checkpoints spell it, since the disk cannot say how a name was spelled that is gone.
fn as_recorded(project: &Project, path: RelPath) -> Result<RelPath> {
    if path.is_server() || project.absolute_of(&path).symlink_metadata().is_ok() {
        return Ok(path);
    }
    let ignores_case = project.ignores_case();
    if path.as_bytes().is_ascii() && !ignores_case {
        return Ok(path);
    }
    let Some(store) = open::if_any(project, Access::Rehearse)? else { return Ok(path) };
    let held = store.timeline.checkpoints().into_iter().filter_map(|checkpoint| {
        let spelled = store.objects.respell(checkpoint, &path, ignores_case).ok()?;
        store.objects.view(checkpoint).state(&spelled).ok()?.is_held().then_some(spelled)
    });
    let mut other = None;
    for spelled in held {
        if spelled == path {
            return Ok(spelled);
        }
        other.get_or_insert(spelled);
    }
    Ok(other.unwrap_or(path))
}

/// What the turns or calls from `first` to `last` changed. Of several, what is undone is left out.
pub fn diff_turns(
    project: &Project,
    [first, last]: [TurnRef; 2],
    paths: &[impl AsRef<Path>],
    detail: Detail,
) -> Result<Report<FileDiff>> {
    let within = locate_all(project, paths)?;
    let mut store = open::existing(project, Access::Rehearse)?;
    let is_captured = capture_if_watched(&mut store)?;
    let (from, to) = (store.turn(first)?.id, store.turn(last)?.id);
    if (from, first.call().unwrap_or(0)) > (to, last.call().unwrap_or(u32::MAX)) {
        return Err(Error::usage(format!("{} comes after {}", first.in_words(), last.in_words()))
            .hint(format!("try: {}", project.command(&format!("diff --turn {last}..{first}")))));
    }
    if !is_captured {
        capture_if_at_work(&mut store, |id| (from..=to).contains(&id))?;
    }
    let dropped = some_of((from..to).filter(|id| !store.timeline.turns.contains_key(id)));
    if !dropped.is_empty() {
        project.warn(format!("this lacks the turns that are no longer retained: {dropped}"));
    }
    let turns: Vec<_> =
        store.timeline.turns.range(from..=to).map(|(_, turn)| turn.clone()).collect();
    let selection = Selection::between(first, Some(last));
    let changes = match (from, first.call()) == (to, last.call()) {
        true => effects::selected_effects(&store, &turns, selection)?,
        false => query::net_changes(&mut store, &turns, selection)?,
    };
    Ok(query::diffs_of(&store, &changes, &within, detail).collect())
}

/// What is not undone of the turn `id`.
pub fn diff_left_of(project: &Project, id: u64, detail: Detail) -> Result<Report<FileDiff>> {
    let mut store = open::existing(project, Access::Rehearse)?;
    capture_if_at_work(&mut store, |at_work| at_work == id)?;
    let turns = [store.turn(TurnRef::Number(id))?.clone()];
    let changes = query::net_changes(&mut store, &turns, Selection::ALL)?;
    Ok(query::diffs_of(&store, &changes, &[RelPath::ROOT], detail).collect())
}

/// What differs between two states, whoever changed it. With no second, that is now.
pub fn diff_states(
    project: &Project,
    from: Moment,
    to: Option<Moment>,
    paths: &[impl AsRef<Path>],
    detail: Detail,
) -> Result<Report<FileDiff>> {
    let within = locate_all(project, paths)?;
    let mut store = open::existing(project, Access::Rehearse)?;
    let now = record::capture(&mut store)?;
    let state_at = |moment| {
        query::warn_of_undated(&store, moment, &within)?;
        query::checkpoint_at(&store, moment).map(Checkpoint::without_outside)
    };
    let (from, to) = (state_at(from)?, to.map_or(Ok(now), state_at)?);
    let changes = effects::effects_between(store.objects.view(from), to);
    let mut changes = changes.doing("read it", "the turn store")?;
    changes.turns = store.timeline.turns.keys().copied().collect();
    // ckpt's own records grow with every turn, and are no part of a state that anyone compares.
    changes.by_path.retain(|_, all| all.iter().all(|change| change.area != Area::Buckets));
    Ok(query::diffs_of(&store, &changes, &within, detail).collect())
}

/// A verified copy of `file` as it was, which can be read with no lock held.
pub fn show(project: &Project, file: &Path, moment: Moment) -> Result<File> {
    let path = locate(project, file)?;
    let mut store = open::existing(project, Access::Rehearse)?;
    if moment.may_be_now(&store) {
        record::capture(&mut store)?;
    }
    let checkpoint = query::checkpoint_at(&store, moment)?;
    query::warn_of_undated(&store, moment, std::slice::from_ref(&path))?;
    let state = store.objects.view(checkpoint).state(&path).doing_to("read it", &path)?;
    let is_unnamed = path.is_server()
        && !store.objects.servers(checkpoint).is_ok_and(|named| named.contains_key(&path));
    let (code, why) = match state {
        _ if is_unnamed => (ErrorCode::NotFound, "no such database was named then".to_owned()),
        State::File { id, .. } => {
            let view = store.objects.view(checkpoint);
            let copy =
                disk::Reader::anonymous(|file| write_committed(project, view, &path, id, file));
            return copy.and_then(|(copy, ())| copy.into_file_at(0)).doing_to("read it", &path);
        }
        State::Absent => (ErrorCode::NotFound, "it did not exist then".to_owned()),
        State::Skipped { why, .. } => (ErrorCode::NotSaved, format!("it was not saved ({why})")),
        State::Symlink { target } => (ErrorCode::Usage, format!("it was a symlink to {target}")),
        State::Folder { .. } => (ErrorCode::Usage, "it was a folder".to_owned()),
    };
    let history = project.command_on(if path.is_server() { "turns" } else { "history" }, &path, "");
    Err(Error::at(code, &path, why).hint(format!("`{history}` lists what changed it")))
}

pub fn blame(
    project: &Project,
    path: &RelPath,
    lines: RangeInclusive<usize>,
) -> Result<Vec<BlamedLine>> {
    let path = &as_recorded(project, path.clone())?;
    let mut store = open::existing(project, Access::Rehearse)?;
    let now = record::capture(&mut store)?;
    let turns = store.timeline.turns.keys().copied();
    if !project.privacy(std::slice::from_ref(path)).is_named(path)
        && (query::privacy_in(&store, &[], turns).withholds(path)
            || query::is_copy_of_env(&store, path).doing_to("read it", path)?)
    {
        let why = "it is private, so its lines are not shown";
        return Err(Error::at(ErrorCode::Excluded, path, why).hint("history lists what changed it"));
    }
    query::blame(&store, now, path, lines)
}

/// Newest first. `None` if no checkpoint holds the path.
pub fn file_history(project: &Project, path: &RelPath) -> Result<Option<Vec<FileChange>>> {
    let path = &as_recorded(project, path.clone())?;
    let Some(mut store) = open::if_any(project, Access::Rehearse)? else { return Ok(None) };
    // A file that is new since the last checkpoint is in none.
    let held = store.timeline.head.checkpoint.map(|head| store.objects.view(head).state(path));
    let is_held = held.transpose().doing_to("read it", path)?.is_some_and(|state| state.is_held());
    record::capture(&mut store)?;
    let changes = query::file_history(&store, path)?;
    let was_held =
        |change: &FileChange| change.command.is_some() || change.kind == ChangeKind::Deleted;
    Ok((is_held || changes.iter().any(was_held)).then_some(changes))
}

/// What nobody has acknowledged, oldest first. Unlike the rest, this stores a killed run's audit
/// where it can, so that nothing which is done after a person has looked counts as the run's.
pub fn open_findings(project: &Project) -> Result<Vec<FindingInfo>> {
    let store = match open::if_any(project, Access::Write) {
        Err(error) if error.is_write_refused() => open::if_any(project, Access::Rehearse)?,
        opened => opened?,
    };
    Ok(store.map(|store| store.timeline.open_findings().collect()).unwrap_or_default())
}

pub fn preview(project: &Project, what: GoingBack, options: &UndoOptions) -> Result<Preview> {
    undo::preview(&mut open::existing(project, Access::Rehearse)?, what, options)
}
