//! Taking one change out of a file that has been edited since.

use std::io;

use super::present::Present;
use super::way::Contest;
use crate::diff::{self, Clash, MAX_TEXT_SIZE};
use crate::disk::RelPath;
use crate::tree::{Id, State};
use crate::turn::store::Transaction;

/// What becomes of lines that both the change and a later edit have touched.
#[derive(Clone, Copy)]
pub enum OnClash {
    Refuse,
    Mark,
    Keep,
    Overwrite,
}

pub struct Merger<'a, 'p> {
    store: &'a mut Transaction<'p>,
    present: &'a mut Present,
    path: &'a RelPath,
    is_redo: bool,
    pub contests: Vec<Contest>,
    pub drops_formatting: bool,
}

impl<'a, 'p> Merger<'a, 'p> {
    pub fn new(
        store: &'a mut Transaction<'p>,
        present: &'a mut Present,
        path: &'a RelPath,
        is_redo: bool,
    ) -> Self {
        Self { store, present, path, is_redo, contests: Vec::new(), drops_formatting: false }
    }

    /// `files` are the path before the change, after it and now.
    pub fn merge(&mut self, files: [&State; 3], policy: OnClash) -> io::Result<Option<State>> {
        match files {
            [State::Absent, after, now] => self.remove(after, now),
            _ => merge_files(files, |contents, mode| self.merge_texts(contents, mode, policy)),
        }
    }

    fn merge_texts(
        &mut self,
        contents: [Id; 3],
        mode: u32,
        policy: OnClash,
    ) -> io::Result<Option<State>> {
        let [before, after, now] = contents.map(|id| self.read(id));
        let (before, after, now) = (before?, after?, now?);
        if let Some(merged) = diff::merge(&after, &before, &now) {
            return Ok(Some(self.present.new_file(merged, mode)));
        }
        if self.is_formatted_since(&after, &now) {
            return Ok(Some(State::File { id: contents[0], mode, size: before.len() as u64 }));
        }
        let Some(merge) = diff::merge_partly(&after, &before, &now, self.side_name()) else {
            return Ok(None);
        };
        self.note(Some(contents[0]), [contents[1], contents[2]], merge.clashes);
        Ok(match policy {
            OnClash::Refuse => None,
            // One conflict would be inside another.
            OnClash::Mark | OnClash::Overwrite if diff::has_markers(&now) => None,
            OnClash::Mark => Some(self.present.new_file(merge.marked, mode)),
            OnClash::Keep => Some(self.present.new_file(merge.clean, mode)),
            OnClash::Overwrite => Some(self.present.new_file(merge.overwritten, mode)),
        })
    }

    fn side_name(&self) -> &'static str {
        if self.is_redo { "after the redo" } else { "after the undo" }
    }

    /// One file that has the lines of both, with markers wherever they differ.
    pub fn mark_differences(
        &mut self,
        kept: &State,
        overwritten: &State,
    ) -> io::Result<Option<State>> {
        let (Some(kept), &State::File { id, mode, .. }) = (kept.content(), overwritten) else {
            return Ok(None);
        };
        let marked = diff::mark_differences(&self.read(kept)?, &self.read(id)?, self.side_name());
        Ok(Some(self.present.new_file(marked, mode)))
    }

    /// For a file that the change has made.
    fn remove(&mut self, after: &State, now: &State) -> io::Result<Option<State>> {
        let text = |file: &State| file.content().filter(|_| file.size() <= MAX_TEXT_SIZE);
        let Some((after, now)) = text(after).zip(text(now)).filter(|(after, now)| after != now)
        else {
            return Ok(None);
        };
        let texts = [self.read(after)?, self.read(now)?];
        if self.is_formatted_since(&texts[0], &texts[1]) {
            return Ok(Some(State::Absent));
        }
        self.note(None, [after, now], diff::clashes_with_removal(&texts[0], &texts[1]));
        Ok(None)
    }

    fn read(&mut self, id: Id) -> io::Result<Vec<u8>> {
        // What was only just stored cannot be read until its pack is sealed.
        self.store.objects_mut().seal()?;
        self.present.read(self.store, id)
    }

    fn is_formatted_since(&mut self, after: &[u8], now: &[u8]) -> bool {
        let is_formatted = diff::is_only_reformatted(self.path.name(), after, now);
        self.drops_formatting |= is_formatted;
        is_formatted
    }

    fn note(&mut self, before: Option<Id>, [after, now]: [Id; 2], clashes: Vec<Clash>) {
        self.contests.extend(clashes.into_iter().map(|clash| Contest {
            before,
            after,
            now,
            clash,
        }));
    }
}

/// Content and mode go back separately, so a later `chmod` is an edit like any other. `merge` makes a file
/// with some mode from three contents that all differ.
pub fn merge_files(
    files: [&State; 3],
    merge: impl FnOnce([Id; 3], u32) -> io::Result<Option<State>>,
) -> io::Result<Option<State>> {
    let parts = files.map(|file| match *file {
        State::File { id, mode, size } => Some(((id, size), mode)),
        _ => None,
    });
    let [Some(before), Some(after), Some(now)] = parts else { return Ok(None) };
    let Some(mode) = without_change(before.1, after.1, now.1) else { return Ok(None) };
    if let Some((id, size)) = without_change(before.0, after.0, now.0) {
        return Ok(Some(State::File { id, mode, size }));
    }
    let contents = [before.0, after.0, now.0];
    if contents.iter().any(|&(_, size)| size > MAX_TEXT_SIZE) {
        return Ok(None);
    }
    merge(contents.map(|(id, _)| id), mode)
}

/// `now` without the change from `before` to `after`, where that takes no merge.
fn without_change<T: PartialEq>(before: T, after: T, now: T) -> Option<T> {
    if now == after { Some(before) } else { (before == after || now == before).then_some(now) }
}
