//! Finding the edit that broke a command, by running it on earlier states of the source.

mod guardian;
mod search;
mod trial;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::text::{shell_word, some_of};
use crate::tree::State;
use crate::turn::effects::Author;
use crate::turn::query::{self, Edit};
use crate::turn::{Access, Reader, STORE_NAME, TurnRef, open, record, undo};
pub use guardian::stand_guard;
pub use search::Verdict;
use search::{hunting_order, narrow};
use trial::Trials;

/// How many states are tried in search of one that passes.
const MOST_HUNTED: usize = 40;

/// One edit, or several of one turn.
#[derive(Serialize)]
pub struct Suspect {
    #[serde(flatten)]
    pub author: Author,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The turn that comes just before it, unless it is a turn's work itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_turn: Option<u64>,
    pub paths: BTreeSet<RelPath>,
}

#[derive(Default, Serialize)]
pub struct Bisected {
    pub first_bad: Option<Suspect>,
    /// Where skips leave several edits that may be the first bad one, those.
    pub suspects: Vec<Suspect>,
    /// How many edits there are to search.
    pub edits: usize,
    /// How many times the command was run.
    pub runs: usize,
}

pub struct BisectOptions<'a> {
    /// The command passed when this ended.
    pub good: Option<TurnRef>,
    pub command: &'a [OsString],
    pub dry_run: bool,
}

/// `on_run` is told which state was tried, and how that went.
pub fn bisect(
    project: &Project,
    options: &BisectOptions,
    on_run: &mut dyn FnMut(&str, Verdict),
) -> Result<Bisected> {
    let mut store = open::existing(project, Access::unless_dry_run(options.dry_run))?;
    require_rest(&store)?;
    let home = record::capture(&mut store)?;
    store.commit()?;
    let edits = query::source_edits(&store).doing("read it", STORE_NAME)?;
    let start = match options.good {
        Some(good) => query::edits_through(&store, &edits, store.turn(good)?, good.call()),
        None => 0,
    };
    let mut bisected = Bisected { edits: edits.len() - start, ..Bisected::default() };
    if options.dry_run {
        return Ok(bisected);
    }

    let moving = query::states_before(&edits[start..]).into_keys();
    let settings = some_of(moving.filter(|path| path.name().starts_with(b".env")));
    if !settings.is_empty() {
        project.warn(format!("earlier states are tested with their own {settings}"));
    }
    for name in store.objects.servers(home).unwrap_or_default().keys() {
        project.warn(format!("earlier states are tested with {name} as it is now"));
    }
    let mut trials = Trials::prepare(&mut store, home, &edits, options.command, on_run)?;
    let found = find(&mut trials, &edits, start, options);
    bisected.runs = trials.finish();
    // A turn that has begun meanwhile owns what changes from then on.
    if require_rest(&store).is_ok() {
        undo::warn_of_changed_data(&mut store, home)
            .unwrap_or_else(|error| project.warn(error.to_string()));
    }
    let suspect = |range| describe(&store, &edits, range);
    match found? {
        None => bisected.first_bad = Some(suspect(0..0)),
        Some(range) if range.len() == 1 || is_one_turn(&edits[range.clone()]) => {
            bisected.first_bad = Some(suspect(range));
        }
        Some(range) => bisected.suspects = range.map(|at| suspect(at..at + 1)).collect(),
    }
    Ok(bisected)
}

fn require_rest(store: &Reader) -> Result<()> {
    let Some(turn) = store.timeline.turns_at_work().next() else { return Ok(()) };
    let why = format!("turn {} is still at work, and a bisect would move its files", turn.id);
    let error = Error::new(ErrorCode::AtWork, why);
    if !turn.is_open() || turn.run.is_some() {
        return Err(error.hint("wait until its command has ended, or end that agent's session"));
    }
    let end = store.project.command(&format!("turn end --session {}", shell_word(&turn.session)));
    Err(error.hint(format!("wait until it ends; if you have interrupted it: {end}")))
}

fn inconclusive(why: impl Into<String>) -> Error {
    Error::new(ErrorCode::Inconclusive, why.into())
}

/// The edits of which one is the first bad one. `None` if the command fails before all of them.
fn find(
    trials: &mut Trials,
    edits: &[Edit],
    start: usize,
    options: &BisectOptions,
) -> Result<Option<Range<usize>>> {
    if trials.verdict(edits.len())? == Verdict::Good {
        return Err(inconclusive("the command passes now, so there is nothing to find")
            .hint("give a command that fails where the fault is there"));
    }
    let found = search(trials, edits, start)?;
    // A test that was written to show the fault is what makes the command fail, or is not there at all.
    let mut tests = files_named(trials.project(), options.command);
    match &found {
        Some(range) => {
            let changed = query::states_before(&edits[range.clone()]);
            tests.retain(|path| changed.contains_key(path));
        }
        None => {
            let at_start = query::states_before(&edits[start..]);
            tests.retain(|path| at_start.get(path) == Some(&State::Absent));
        }
    }
    if tests.is_empty() {
        return match (found, options.good) {
            (Some(found), _) => Ok(Some(found)),
            (None, Some(good)) => {
                Err(inconclusive(format!("the command fails after {} too", good.in_words()))
                    .hint("name an earlier turn, or leave --good out"))
            }
            (None, None) => hunt(trials, edits, start),
        };
    }
    trials.keep(tests.clone());
    let with_tests = match trials.verdict(start)? {
        Verdict::Good => search(trials, edits, start)?,
        _ if found.is_some() => return Ok(found),
        _ => hunt(trials, edits, start)?,
    };
    if with_tests.is_some() {
        let names = some_of(&tests);
        trials.project().warn(format!("kept in every state, since the command names it: {names}"));
        return Ok(with_tests);
    }
    // So it is the program that is being tested, which cannot have worked before it was there.
    trials.keep(BTreeSet::new());
    let makes_one = |edit: &Edit| {
        edit.deltas.iter().any(|delta| delta.before == State::Absent && tests.contains(&delta.path))
    };
    let made = edits.iter().rposition(makes_one).unwrap_or(start);
    if let Some(found) = search(trials, edits, made + 1)? {
        return Ok(Some(found));
    }
    Ok(hunt(trials, edits, made + 1)?.or_else(|| {
        trials.project().warn(
            "the command passed in no state, so this is only where the file that it names was made",
        );
        Some(made..made + 1)
    }))
}

/// The command fails at `start` too, as a test does that a later edit has added. This looks for a state in
/// which it passes, and searches on from there.
fn hunt(trials: &mut Trials, edits: &[Edit], start: usize) -> Result<Option<Range<usize>>> {
    let (between_turns, within): (Vec<_>, Vec<_>) =
        (start + 1..edits.len()).partition(|&at| !is_one_turn(&edits[at - 1..=at]));
    let order = [hunting_order(&between_turns), hunting_order(&within)].concat();
    for &state in order.iter().take(MOST_HUNTED) {
        if trials.verdict(state)? == Verdict::Good {
            return search(trials, edits, state);
        }
    }
    if order.len() > MOST_HUNTED {
        trials.project().warn(format!(
            "of {} states, only {MOST_HUNTED} were tried in search of one that passes",
            order.len()
        ));
    }
    Ok(None)
}

/// The edits from `start` on of which one is the first bad one, whatever files the command names. `None` if it
/// fails at `start` already.
fn search(trials: &mut Trials, edits: &[Edit], start: usize) -> Result<Option<Range<usize>>> {
    if trials.verdict(start)? == Verdict::Bad {
        return Ok(None);
    }
    // Half-way through a turn, the source is often broken for other reasons. So turns come first.
    let is_between_turns = |&at: &usize| !is_one_turn(&edits[at - 1..=at]);
    let between_turns = (start + 1..edits.len()).filter(is_between_turns).collect();
    let turn = narrow(start..edits.len(), between_turns, |at| trials.verdict(at))?;
    let calls = (turn.start + 1..turn.end).collect();
    let found = narrow(turn, calls, |at| trials.verdict(at))?;
    if trials.verdict(found.start)? != Verdict::Good || trials.verdict(found.end)? != Verdict::Bad {
        return Err(inconclusive("the command skips every state that would tell")
            .hint("have it exit with 125 only where it cannot test"));
    }
    Ok(Some(found))
}

fn is_one_turn(edits: &[Edit]) -> bool {
    let turn = edits.first().and_then(|first| first.author.turn());
    turn.is_some() && edits.iter().all(|edit| edit.author.turn() == turn)
}

fn files_named(project: &Project, command: &[OsString]) -> BTreeSet<RelPath> {
    let line = command.join(" ".as_ref());
    let line = line.to_string_lossy();
    // A test runner takes `FILE::NAME` or `FILE:LINE`, and a shell's script has quotes.
    let parts = line.split(|c: char| c.is_whitespace() || ":;&|'\"".contains(c)).map(Path::new);
    let named = command.iter().map(Path::new).chain(parts);
    let named = named.filter(|word| project.absolute(word).is_file());
    named.filter_map(|word| project.locate(word).ok()).collect()
}

fn describe(store: &Reader, edits: &[Edit], range: Range<usize>) -> Suspect {
    let author = match &edits[range.clone()] {
        [] => Author::Older,
        [only] => only.author,
        [first, ..] => match first.author {
            Author::Agent { turn, is_unclear, .. } => {
                Author::Agent { turn, call: None, is_unclear }
            }
            other => other,
        },
    };
    let tick = edits.get(range.start).filter(|_| !range.is_empty()).map(|edit| edit.tick);
    let earlier = store.timeline.newest_first(None).find(|turn| Some(turn.tick) < tick);
    let deltas = edits[range].iter().flat_map(|edit| &edit.deltas);
    let files = deltas.filter(|delta| !delta.before.is_folder() && !delta.after.is_folder());
    Suspect {
        author,
        label: author.label(store),
        after_turn: earlier.filter(|_| author.turn().is_none()).map(|turn| turn.id),
        paths: files.map(|delta| delta.path.clone()).collect(),
    }
}
