//! Who wrote each line of a file.

use std::io;
use std::ops::{Range, RangeInclusive};

use bstr::ByteSlice;
use serde::Serialize;

use super::editions::{Edition, MAX_SIZE, editions};
use crate::diff::{is_text, unchanged_lines};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::text::{self, count};
use crate::tree::{Checkpoint, Id, Objects, State};
use crate::turn::effects::{Author, chain};
use crate::turn::store::Reader;

#[derive(Serialize)]
pub struct BlamedLine {
    /// Counted from 1.
    pub line: usize,
    #[serde(flatten)]
    pub author: Author,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub text: String,
}

/// `now` is the head. `wanted` are line numbers, and may reach past the end.
pub fn blame(
    store: &Reader,
    now: Checkpoint,
    path: &RelPath,
    wanted: RangeInclusive<usize>,
) -> Result<Vec<BlamedLine>> {
    let text = text_of(store, now, path)?;
    let lines = (1..).zip(text.lines()).filter(|(number, _)| wanted.contains(number));
    let lines: Vec<_> = lines.collect();
    if lines.is_empty() && *wanted.start() > 1 {
        let length = count(text.lines().count(), "line");
        return Err(Error::usage(format!("{path} has only {length}")).hint("leave -L out"));
    }
    let indices = lines.iter().map(|(number, _)| number - 1);
    let authors = Authorship::of(store, path)
        .and_then(|known| trace(known.objects, &known.editions, indices));
    let authors = authors.doing_to("read its history", path)?;
    let blamed = lines.into_iter().zip(authors).map(|((line, bytes), author)| {
        let (label, text) = (author.label(store), text::from_bytes(bytes));
        BlamedLine { line, author, label, text }
    });
    Ok(blamed.collect())
}

/// Who made each content that a file has had.
pub struct Authorship<'a> {
    objects: &'a Objects,
    editions: Vec<Edition>,
}

impl<'a> Authorship<'a> {
    pub fn of(store: &'a Reader, path: &RelPath) -> io::Result<Self> {
        Ok(Self {
            objects: &store.objects,
            editions: editions(store, &chain(&store.timeline), path)?,
        })
    }

    /// `lines` are counted from 0, in the file as it last had `content`.
    pub fn of_lines(&self, content: Id, lines: Range<usize>) -> io::Result<Vec<Author>> {
        let at = self.editions.iter().position(|edition| edition.content == content);
        trace(self.objects, &self.editions[at.unwrap_or(self.editions.len())..], lines)
    }
}

fn text_of(store: &Reader, now: Checkpoint, path: &RelPath) -> Result<Vec<u8>> {
    let history = store.project.command_on("history", path, "");
    let refuse = |code, why: &str| {
        Err(Error::at(code, path, why).hint(format!("`{history}` lists what changed it")))
    };
    match store.objects.view(now).state(path).doing_to("read it", path)? {
        State::File { size, .. } if size > MAX_SIZE => refuse(
            ErrorCode::Usage,
            &format!("blame takes files of up to {}", text::size(MAX_SIZE)),
        ),
        State::File { id, .. } => match store.objects.read(id).doing_to("read it", path)? {
            text if is_text(&text) => Ok(text),
            _ => refuse(ErrorCode::Usage, "it is not text, so it has no lines"),
        },
        State::Absent => refuse(ErrorCode::NotFound, "there is no such file"),
        State::Skipped { why, .. } => {
            refuse(ErrorCode::NotSaved, &format!("turns do not hold it ({why})"))
        }
        _ => refuse(ErrorCode::Usage, "it is not a file"),
    }
}

/// The author of each of `lines`, which are indices into the first of `editions`.
fn trace(
    objects: &Objects,
    editions: &[Edition],
    lines: impl Iterator<Item = usize>,
) -> io::Result<Vec<Author>> {
    // For each edition, the lines that have been followed back to it: their place in the result,
    // and in that edition.
    let mut followed: Vec<Vec<(usize, usize)>> = vec![lines.enumerate().collect()];
    let mut authors = vec![Author::Older; followed[0].len()];
    followed.resize(editions.len(), Vec::new());
    let mut read_ahead = None;
    for (at, edition) in editions.iter().enumerate() {
        let mut open = std::mem::take(&mut followed[at]);
        if open.is_empty() {
            continue;
        }
        let text = match read_ahead.take() {
            Some((ahead, text)) if ahead == at => text,
            _ => objects.read(edition.content)?,
        };
        for source in sources_of(editions, at) {
            let earlier = objects.read(editions[source].content)?;
            let origins = unchanged_lines(&earlier, &text);
            open.retain(|&(place, line)| {
                let origin = origins.get(line).copied().flatten();
                followed[source].extend(origin.map(|origin| (place, origin)));
                origin.is_none()
            });
            read_ahead.get_or_insert((source, earlier));
            if open.is_empty() {
                break;
            }
        }
        open.into_iter().for_each(|(place, _)| authors[place] = edition.author);
    }
    Ok(authors)
}

/// The editions that the one `at` may have its lines from, the likeliest first. Whoever brings
/// lines back has not written them: an undo, or a user who switches branches.
fn sources_of(editions: &[Edition], at: usize) -> Range<usize> {
    let Edition { content, author } = &editions[at];
    let same = || (at + 1..editions.len()).find(|&earlier| editions[earlier].content == *content);
    match (author, author.turn().is_none().then(same).flatten()) {
        (_, Some(same)) => same..same + 1,
        (Author::Undo(_), None) => at + 1..editions.len(),
        _ => at + 1..editions.len().min(at + 2),
    }
}
