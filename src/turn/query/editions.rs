//! The contents that a file has had, under its name and those that it had before.

use std::collections::HashSet;
use std::io;

use bstr::ByteSlice;

use crate::disk::RelPath;
use crate::tree::{Checkpoint, Delta, Id, State};
use crate::turn::effects::{Author, Cause, Link};
use crate::turn::store::Reader;

/// A larger file is not compared line by line.
pub const MAX_SIZE: u64 = 16 << 20;
/// Past this many files that went at once, only one with the very same bytes counts as renamed.
const MAX_CANDIDATES: usize = 200;

pub struct Edition {
    pub content: Id,
    pub author: Author,
}

/// Newest first. A time in which the file did not exist, or was not held, is passed over.
pub fn editions(store: &Reader, links: &[Link], path: &RelPath) -> io::Result<Vec<Edition>> {
    let (mut editions, mut path) = (Vec::new(), path.clone());
    let state = |checkpoint, path: &RelPath| store.objects.view(checkpoint).state(path);
    for link in links.iter().rev().filter(|link| link.from != link.to) {
        let (before, after) = (state(link.from, &path)?, state(link.to, &path)?);
        let Some(content) = readable(&after).filter(|&id| before.content() != Some(id)) else {
            continue;
        };
        let was_unknown = before.skip().is_some() || before.size() > MAX_SIZE;
        let delta = Delta { path: path.clone(), before, after };
        let author = if was_unknown { Author::Older } else { link.author(store, &delta) };
        editions.push(Edition { content, author });
        if delta.before == State::Absent {
            path = renamed_from(store, link, content)?.unwrap_or(path);
        }
    }
    let oldest = links.first().map(|link| link.from).or(store.timeline.head.checkpoint);
    if let Some(content) =
        oldest.map(|oldest| state(oldest, &path)).transpose()?.as_ref().and_then(readable)
    {
        editions.push(Edition { content, author: Author::Older });
    }
    Ok(editions)
}

fn readable(state: &State) -> Option<Id> {
    state.content().filter(|_| state.size() <= MAX_SIZE)
}

/// The file that went when one with `content` came, if they have at least half their lines in common.
/// An agent often writes the new file in one call, and removes the old one in another.
fn renamed_from(store: &Reader, link: &Link, content: Id) -> io::Result<Option<RelPath>> {
    let mut stretches: Vec<[Checkpoint; 2]> = vec![[link.from, link.to]];
    if let Cause::Turns(spans) = &link.cause {
        for own in spans.iter().map(|span| store.timeline.spans(span.turn)) {
            stretches.extend(own.first().map(|first| [first.from, link.to]));
            stretches.extend(own.last().map(|last| [link.from, last.to]));
        }
    }
    let mut gone = Vec::new();
    for [from, to] in stretches {
        for (_, Delta { path, before, after }) in
            store.objects.view(from).source().diff(to, &RelPath::ROOT)?
        {
            let held = readable(&before);
            gone.extend(held.filter(|_| after == State::Absent).map(|id| (path, id)));
        }
    }
    gone.sort_by(|a, b| a.0.cmp(&b.0));
    gone.dedup();
    if let Some((path, _)) = gone.iter().find(|(_, id)| *id == content) {
        return Ok(Some(path.clone()));
    }
    if gone.is_empty() || gone.len() > MAX_CANDIDATES {
        return Ok(None);
    }
    let (new, mut best) = (store.objects.read(content)?, (0.5, None));
    let new = distinct_lines(&new);
    for (path, id) in gone {
        let old = store.objects.read(id)?;
        let old = distinct_lines(&old);
        let likeness = old.intersection(&new).count() as f64 / old.len().max(new.len()) as f64;
        if likeness >= best.0 {
            best = (likeness, Some(path));
        }
    }
    Ok(best.1)
}

fn distinct_lines(text: &[u8]) -> HashSet<&[u8]> {
    text.lines().filter(|line| !line.trim().is_empty()).collect()
}
