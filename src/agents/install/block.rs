//! A marked block of lines in a file that is otherwise the user's.
//!
//! A block that is added to a file always follows one line end of its own. That is how its removal
//! knows whether the file was there before, and how it ended.

use std::ops::Range;

use super::edit::Edit;

pub struct Marks {
    pub begin: &'static str,
    pub end: &'static str,
}

pub const MARKDOWN: Marks = Marks { begin: "<!-- ckpt:begin -->", end: "<!-- ckpt:end -->" };
/// For git's files and for TOML.
pub const HASH: Marks = Marks { begin: "# ckpt:begin", end: "# ckpt:end" };

impl Marks {
    /// Adds the block, or brings the one that is there up to date.
    pub fn add(&self, file: Option<&str>, body: &str) -> Edit<String> {
        let text = file.unwrap_or_default();
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let block = format!("{}\n{body}{}", self.begin, self.end).replace('\n', newline);
        Ok(match self.find(text)? {
            Some(old) => [&text[..old.start], &block, &text[old.end..]].concat(),
            None if file.is_none() => block + newline,
            None => [text, newline, &block, newline].concat(),
        })
    }

    /// `None` if the file was made for the block, under `heading`, and holds nothing else.
    pub fn remove(&self, text: &str, heading: &str) -> Edit<Option<String>> {
        let Some(block) = self.find(text)? else { return Ok(Some(text.to_owned())) };
        let before = &text[..block.start];
        let after = text[block.end..].split_once('\n').map_or("", |(_, after)| after);
        if after.is_empty() && before.lines().eq(heading.lines()) {
            return Ok(None);
        }
        let shorter = before.strip_suffix("\r\n").or(before.strip_suffix('\n'));
        let keeps_lines_apart = |it: &&str| after.is_empty() || it.is_empty() || it.ends_with('\n');
        Ok(Some(shorter.filter(keeps_lines_apart).unwrap_or(before).to_owned() + after))
    }

    fn find(&self, text: &str) -> Edit<Option<Range<usize>>> {
        let lines_that_are = |mark: &str| -> Vec<usize> {
            let starts = text.match_indices(mark).map(|(start, _)| start);
            let starts = starts.filter(|&start| start == 0 || text[..start].ends_with('\n'));
            starts
                .filter(|&it| text[it..].lines().next().map(str::trim_end) == Some(mark))
                .collect()
        };
        match (&lines_that_are(self.begin)[..], &lines_that_are(self.end)[..]) {
            ([], []) => Ok(None),
            (&[begin], &[end]) if begin < end => Ok(Some(begin..end + self.end.len())),
            _ => Err(format!("expected one `{}`, then one `{}`", self.begin, self.end)),
        }
    }
}
