//! Each change that one path has been through, and the way back to before it.

use serde::Serialize;

use super::diff::kind;
use super::moment::{Moment, checkpoint_at};
use crate::clock;
use crate::diff::ChangeKind;
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::tree::{Delta, State};
use crate::turn::effects::{Author, Cause, Link, chain};
use crate::turn::model::TurnRef;
use crate::turn::store::Reader;
use crate::turn::unit;

/// What one turn did to a path in a row, or what one undo or the user did.
#[derive(Serialize)]
pub struct FileChange {
    /// The turn's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u64>,
    /// With the first of the calls that made it.
    #[serde(flatten)]
    pub author: Author,
    /// When it was last seen to change: RFC 3339, in local time.
    pub time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub kind: ChangeKind,
    /// What puts the path back as it was before.
    pub command: Option<String>,
}

/// Newest first.
pub fn file_history(store: &Reader, path: &RelPath) -> Result<Vec<FileChange>> {
    let links = chain(&store.timeline);
    let state = |checkpoint| store.objects.view(checkpoint).state(path);
    // Each with the first and the last of its links.
    let mut changes: Vec<(Author, Delta, [usize; 2])> = Vec::new();
    for (at, link) in links.iter().enumerate().filter(|(_, link)| link.from != link.to) {
        let [before, after] = [link.from, link.to].map(|end| state(end).doing_to("read it", path));
        let delta = Delta { path: path.clone(), before: before?, after: after? };
        if delta.before == delta.after || delta.before.skip().or(delta.after.skip()).is_some() {
            continue;
        }
        let author = link.author(store, &delta);
        match changes.last_mut() {
            Some((earlier, whole, [_, last]))
                if author.turn().is_some() && author.turn() == earlier.turn() =>
            {
                (whole.after, *last) = (delta.after, at);
            }
            _ => changes.push((author, delta, [at; 2])),
        }
    }
    changes.retain(|(_, delta, _)| delta.before != delta.after);
    let describe = |(author, delta, [first, last]): (Author, Delta, [usize; 2])| FileChange {
        id: author.turn(),
        author,
        time: clock::local(links[last].time).to_rfc3339(),
        label: author.label(store),
        kind: kind(&delta.before, &delta.after),
        command: way_back(store, &links[..first], author, &delta),
    };
    Ok(changes.into_iter().rev().map(describe).collect())
}

/// `earlier` are the links before the change.
fn way_back(store: &Reader, earlier: &[Link], author: Author, delta: &Delta) -> Option<String> {
    let (project, Delta { path, before, .. }) = (store.project, delta);
    if *before == State::Absent {
        return Some(project.command(&format!(
            "undo {} --only {}",
            author.turn()?,
            project.argument(path)
        )));
    }
    let mut moments = match author {
        Author::Undo(id) => vec![Moment::BeforeUndo(id)],
        _ => author
            .turn()
            .map(TurnRef::Number)
            .into_iter()
            .chain(author.work())
            .map(Moment::Before)
            .collect(),
    };
    match earlier.last().map(|link| &link.cause) {
        Some(Cause::Undo(undo)) => moments.push(Moment::AfterUndo(undo.id)),
        Some(&Cause::Beginning(turn)) => moments.push(Moment::Before(TurnRef::Number(turn))),
        Some(Cause::Turns(spans)) => {
            for turn in spans.iter().map(|span| span.turn) {
                let calls = store.timeline.calls(turn).map(|call| TurnRef::Call(turn, call.number));
                moments.extend([TurnRef::Number(turn)].into_iter().chain(calls).map(Moment::After));
            }
        }
        _ => {}
    }
    let has_it = |moment: &Moment| {
        let Ok(then) = checkpoint_at(store, *moment).map(|then| store.objects.view(then)) else {
            return false;
        };
        let is_torn =
            unit::held_at(then, path).and_then(|unit| unit.kind.is_torn(then, &unit.root));
        then.state(path).is_ok_and(|state| state == *before) && matches!(is_torn, Ok(false))
    };
    let flag = match moments.into_iter().find(has_it)? {
        Moment::Before(turn) => format!("--before {turn}"),
        Moment::After(turn) => format!("--after {turn}"),
        Moment::BeforeUndo(id) => format!("--before u{id}"),
        Moment::AfterUndo(id) => format!("--after u{id}"),
        Moment::Step(..) | Moment::At(_) => return None,
    };
    Some(project.command_on("restore", path, &flag))
}
