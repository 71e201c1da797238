//! What one command hands to the next.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::word::Word;

/// A longer script or query is not read.
const MAX_FILE_SIZE: u64 = 64 << 10;

#[derive(Clone, Default)]
pub enum Stream {
    #[default]
    Unknown,
    /// One to a line.
    Lines(Vec<Word>),
    /// What is in a file, which is read only if that matters.
    File(PathBuf),
    /// Some of the paths at or below these.
    Among(Vec<Word>),
    /// All of `lines`, and perhaps more of the paths below the folders `among`.
    AtLeast { lines: Vec<Word>, among: Vec<Word> },
}

impl Stream {
    pub fn of(text: impl AsRef<[u8]>) -> Self {
        Self::Lines(text.as_ref().lines().map(Word::literal).collect())
    }

    pub fn lines(&self) -> Option<Vec<Word>> {
        match self {
            Self::Lines(lines) => Some(lines.clone()),
            Self::File(path) => Self::of(text_of(path)?).lines(),
            Self::AtLeast { lines, .. } if !lines.is_empty() => {
                let mut lines = lines.clone();
                lines.iter_mut().for_each(|line| line.is_guess = true);
                Some(lines)
            }
            Self::Unknown | Self::Among(_) | Self::AtLeast { .. } => None,
        }
    }

    pub fn whole(&self) -> Word {
        self.lines().map(|lines| Word::joined(&lines, "\n")).unwrap_or_default()
    }
}

/// `None` unless it is a small, regular file. Opening a pipe would wait for ever.
pub fn text_of(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_FILE_SIZE)?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_FILE_SIZE).read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n"))
}
