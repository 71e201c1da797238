//! The order in which an undo writes. Git and SQLite each keep one state in several files, and must
//! find a state that they can use wherever the undo is killed.

use std::collections::{BTreeMap, BTreeSet};

use crate::bucket::MANIFEST;
use crate::disk::{RelPath, database};
use crate::error::{Context, Error, ErrorCode};
use crate::project::git_files::{HEAD, PACKED_REFS};
use crate::project::{git, is_bucket_or_log};
use crate::tree::outside::OffLimits;
use crate::tree::{self, Delta, State};
use crate::turn::store::Reader;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// Without it, git no longer takes the folder for a repository.
    RemoveHead,
    RemoveRepository,
    /// A log is never beside a main file that it was not written for.
    RemoveLogs,
    Files,
    Logs,
    /// Nothing ever refers to an object that is not there.
    Objects,
    Refs,
    Head,
    /// Before the loose refs, which would otherwise uncover older values.
    PackedRefs,
    RemoveRefs,
    /// A manifest never names a copy that is not there.
    Copies,
    Manifests,
}

/// `deltas` are in order. Returns the paths that failed. Once part of a repository or of a database
/// has, its later steps are not taken.
pub fn write_in_order(store: &Reader, deltas: &[Delta]) -> BTreeMap<RelPath, Error> {
    let project = store.project;
    let mut steps = BTreeMap::<_, Vec<_>>::new();
    for delta in deltas {
        for (step, delta) in steps_of(store, deltas, delta) {
            steps.entry((step, delta.path.is_outside())).or_default().push(delta);
        }
    }
    let mut failed = BTreeMap::new();
    for ((step, is_outside), mut deltas) in steps {
        let stuck: BTreeSet<_> = failed.keys().map(whole_of).collect();
        for Delta { path, .. } in
            deltas.extract_if(.., |delta| stuck.contains(&whole_of(&delta.path)))
        {
            let why = format!("left as it is, since another part of {} failed", whole_of(&path));
            failed.entry(path.clone()).or_insert(Error::at(
                ErrorCode::ChangedMeanwhile,
                &path,
                why,
            ));
        }
        let off_limits = is_outside.then(|| OffLimits::new(project));
        let is_off_limits = |path: &RelPath| match (path.outside(), step) {
            (Some(path), _) => off_limits.as_ref().is_none_or(|it| it.covers(&path)),
            (None, Step::RemoveLogs | Step::Files | Step::Logs) => project.is_reserved(path),
            (None, _) => project.is_never_held(path),
        };
        let Some(Delta { path: first, .. }) = deltas.first() else { continue };
        match project.dir_for(first).doing_to("write it", first) {
            Ok(root) => {
                failed.extend(tree::apply(project, &root, &store.objects, &deltas, &is_off_limits))
            }
            Err(error) => failed.extend(deltas.iter().map(|it| (it.path.clone(), error.clone()))),
        }
    }
    failed
}

fn whole_of(path: &RelPath) -> RelPath {
    git::folder_around(path).or_else(|| database::owner_at(path)).unwrap_or_else(|| path.clone())
}

fn steps_of(store: &Reader, all: &[Delta], delta: &Delta) -> Vec<(Step, Delta)> {
    let find =
        |path: &RelPath| all.binary_search_by(|it| it.path.cmp(path)).ok().map(|at| &all[at]);
    let Delta { path, before, after } = delta;
    if is_bucket_or_log(path) {
        let is_last = path.name() == MANIFEST.as_bytes() || *after == State::Absent;
        let step = if is_last && !after.is_folder() { Step::Manifests } else { Step::Copies };
        return vec![(step, delta.clone())];
    }
    if let Some(folder) = git::folder_around(path) {
        let (name, goes) = (path.name(), *after == State::Absent);
        let is_head = name == HEAD.as_bytes() && !path.names().any(|name| name == b"logs");
        let is_object = path.names().any(|name| name == b"objects");
        // `refs/heads/a/b` has to make way for `refs/heads/a`.
        let is_in_the_way =
            || path.ancestors().any(|it| find(&it).is_some_and(|it| it.after.content().is_some()));
        let step = match find(&folder) {
            Some(whole) if whole.after == State::Absent && is_head => Step::RemoveHead,
            Some(whole) if whole.after == State::Absent => Step::RemoveRepository,
            _ if goes && !is_in_the_way() => Step::RemoveRefs,
            _ if !goes && (is_object || after.is_folder()) => Step::Objects,
            _ if is_head || name == b"tables.list" => Step::Head,
            _ if name == PACKED_REFS.as_bytes() && *before != State::Absent => Step::PackedRefs,
            _ => Step::Refs,
        };
        return vec![(step, delta.clone())];
    }
    let is_file = |state: &State| matches!(state, State::Absent | State::File { .. });
    let main = database::owner_at(path).and_then(|main| find(&main));
    let has_size = |main: &Delta| {
        [&main.before, &main.after].iter().any(|it| database::could_have_size(it.size()))
    };
    let Some(main) = main.filter(|main| has_size(main) && is_file(before) && is_file(after)) else {
        return vec![(Step::Files, delta.clone())];
    };
    // An earlier attempt that got as far as the main file has removed the old log.
    let is_done = store.project.dir_for(path).is_ok_and(|root| tree::is_applied(&root, main));
    let removal = (Step::RemoveLogs, Delta { after: State::Absent, ..delta.clone() });
    let creation = (Step::Logs, Delta { before: State::Absent, ..delta.clone() });
    let halves = [(!is_done).then_some(removal), Some(creation)].into_iter().flatten();
    halves.filter(|(_, half)| half.before != half.after).collect()
}
