//! The one error type: a stable code, a cause, and what to try next.

use std::{fmt, io};

use serde::Serialize;

use crate::disk::{Obstacle, RelPath};

/// The result of a ckpt operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in a form that a program can rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The request makes no sense as given.
    Usage,
    /// The operating system refused a read or a write.
    Io,
    /// Another process held a lock for too long.
    Locked,
    /// `.ckpt.toml` or `.ckptignore` is not valid.
    BadSettings,
    /// A store was written by a newer ckpt.
    NewerFormat,
    /// There is no such file.
    NotFound,
    /// The file has no history.
    NotTracked,
    /// The version is not retained.
    NoSuchVersion,
    /// The history does not say which version to go back to.
    NoBase,
    /// The newest entry cannot be relabelled that way.
    CannotAmend,
    /// A manifest cannot be parsed.
    BadManifest,
    /// A copy that the manifest names is gone.
    MissingCopy,
    /// A copy no longer has the bytes that were saved.
    AlteredCopy,
    /// Stored data is missing or corrupt.
    Damaged,
    /// Two buckets need the same name in `.snapshots/`.
    BucketClash,
    /// A symlink, folder or file stands where something else is needed.
    Blocked,
    /// A file changed while ckpt was working on it.
    ChangedMeanwhile,
    /// A guard keeps the path out.
    Excluded,
    /// The path is not inside the project.
    OutsideRoot,
    /// Only the file's metadata was recorded.
    NotSaved,
    /// There is no such turn or undo, or it is no longer retained.
    NoSuchTurn,
    /// The session has no open turn.
    NoOpenTurn,
    /// A turn was begun with the same key, and another label or session.
    KeyReused,
    /// The turn's conversation is not on record, has been rewritten, or is in an unknown format.
    NoConversation,
    /// There is no undo to take back.
    NothingToRedo,
    /// A path was changed since the turn, or it is unclear who changed it.
    Conflict,
    /// The root is the home folder or `/`, or has too many files to capture.
    TreeTooLarge,
    /// A purge could not reach a place that may have what it was to remove.
    NotPurged,
    /// The user was asked, and said no.
    Declined,
    /// A bug in ckpt.
    Internal,
    /// An audit found something, and a person has to look at it.
    NeedsHuman,
    /// The command that `ckpt run` was given did not succeed.
    CommandFailed,
    /// Data, git's state or a file outside the project stays as it is, unless `--full` is given.
    NeedsFull,
    /// A turn is open, or one of its commands still runs.
    AtWork,
    /// A bisect was stopped, or its command's answers point to no one change.
    Inconclusive,
    /// The project has no remote.
    NoRemote,
    /// The remote's key is missing, or is not the one that it was written with.
    BadKey,
    /// There are no credentials for the remote, or they were refused.
    RemoteDenied,
    /// The remote's bucket or folder does not exist.
    RemoteMissing,
    /// The remote did not answer, or answered with an error of its own.
    RemoteUnreachable,
}

impl ErrorCode {
    pub(crate) fn exit_code(self) -> u8 {
        match self {
            Self::Usage => 2,
            Self::Excluded | Self::OutsideRoot | Self::NotSaved | Self::NeedsFull => 3,
            Self::Conflict => 4,
            Self::NeedsHuman => 5,
            _ => 1,
        }
    }
}

/// A failure, with its cause and what to try next.
#[derive(Clone, Debug, Serialize)]
pub struct Error {
    code: ErrorCode,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<RelPath>,
    /// Lines that show what the message is about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    details: Vec<String>,
    hints: Vec<String>,
    #[serde(skip)]
    cause: Option<io::ErrorKind>,
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: without_url_password(message.into()),
            path: None,
            details: Vec::new(),
            hints: Vec::new(),
            cause: None,
        }
    }

    pub(crate) fn at(code: ErrorCode, path: &RelPath, cause: impl fmt::Display) -> Self {
        Self::new(code, format!("{path}: {cause}")).about(path)
    }

    pub(crate) fn about(self, path: &RelPath) -> Self {
        Self { path: Some(path.clone()), ..self }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Usage, message)
    }

    pub(crate) fn declined() -> Self {
        Self::new(ErrorCode::Declined, "not confirmed, so nothing was changed")
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(without_url_password(hint.into()));
        self
    }

    pub(crate) fn with_details(self, details: Vec<String>) -> Self {
        Self { details, ..self }
    }

    pub(crate) fn details(&self) -> &[String] {
        &self.details
    }

    pub(crate) fn explained(mut self, detail: impl fmt::Display) -> Self {
        self.message = format!("{} ({detail})", self.message);
        self
    }

    pub(crate) fn io(subject: impl fmt::Display, action: &str, cause: &io::Error) -> Self {
        use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let (code, hint) = match cause.kind() {
            _ if Obstacle::behind(cause).is_some() => (ErrorCode::Blocked, "move it aside"),
            _ if TreeTooLarge::is_behind(cause) => {
                (ErrorCode::TreeTooLarge, "list what needs no undo in .ckptignore")
            }
            io::ErrorKind::InvalidData => (ErrorCode::Damaged, "see what `ckpt verify` says"),
            PermissionDenied => (ErrorCode::Io, "check its permissions and owner"),
            ReadOnlyFilesystem => (ErrorCode::Io, "make the file system writable"),
            StorageFull | QuotaExceeded => (ErrorCode::Io, "free some space (see `df -h`)"),
            _ => (ErrorCode::Io, "remove the cause"),
        };
        let error = Self::new(code, format!("{subject}: cannot {action}: {cause}"));
        Self { cause: Some(cause.kind()), ..error }
            .hint(format!("{hint}, then run the command again"))
    }

    pub(crate) fn is_disk_full(&self) -> bool {
        self.cause == Some(io::ErrorKind::StorageFull)
    }

    pub(crate) fn is_timeout(&self) -> bool {
        self.cause == Some(io::ErrorKind::TimedOut)
    }

    pub(crate) fn is_write_refused(&self) -> bool {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        matches!(self.cause, Some(PermissionDenied | ReadOnlyFilesystem))
    }

    pub(crate) fn has_file_in_its_way(&self) -> bool {
        self.cause == Some(io::ErrorKind::NotADirectory)
    }

    /// The stable code.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// The file that the error is about, if it is about one.
    pub fn path(&self) -> Option<&RelPath> {
        self.path.as_ref()
    }

    /// What to try next, for a person or an agent to read.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A project is too much for a scan. It travels inside an [`io::Error`].
#[derive(Debug)]
pub(crate) enum TreeTooLarge {
    /// It has more files than this, which a checkpoint may hold.
    Files(usize),
    /// This many bytes were still to be read when a hook's time was up.
    Unread(u64),
}

impl TreeTooLarge {
    fn is_behind(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|cause| cause.is::<Self>())
    }
}

impl fmt::Display for TreeTooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Files(most) => write!(f, "it has over {most} files"),
            Self::Unread(bytes) => write!(f, "{} were left to read", crate::text::size(bytes)),
        }
    }
}

impl std::error::Error for TreeTooLarge {}

/// Says what was being done, and to what, when the operating system refused.
pub(crate) trait Context<T> {
    fn doing(self, action: &str, subject: impl fmt::Display) -> Result<T>;
    fn doing_to(self, action: &str, path: &RelPath) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn doing(self, action: &str, subject: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::io(subject, action, &cause))
    }

    fn doing_to(self, action: &str, path: &RelPath) -> Result<T> {
        self.doing(action, path).map_err(|error| error.about(path))
    }
}

/// The outcome of an operation on several files, where one that fails does not stop the others.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report<T> {
    /// What happened to each file.
    pub files: Vec<T>,
    /// What could not be done.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

impl<T> Default for Report<T> {
    fn default() -> Self {
        Self { files: Vec::new(), errors: Vec::new() }
    }
}

impl<T> Report<T> {
    pub(crate) fn absorb(&mut self, other: Self) {
        self.files.extend(other.files);
        self.errors.extend(other.errors);
    }

    /// Takes each file a step further, where it may fail or drop out.
    pub(crate) fn then<U>(self, mut step: impl FnMut(T) -> Result<Option<U>>) -> Report<U> {
        let mut next = Report { files: Vec::new(), errors: self.errors };
        for outcome in self.files.into_iter().filter_map(|file| step(file).transpose()) {
            next.push(outcome);
        }
        next
    }

    pub(crate) fn push(&mut self, outcome: Result<T>) {
        match outcome {
            Ok(file) => self.files.push(file),
            Err(error) => self.errors.push(error),
        }
    }
}

impl<T> FromIterator<Result<T>> for Report<T> {
    fn from_iter<I: IntoIterator<Item = Result<T>>>(outcomes: I) -> Self {
        let mut report = Self::default();
        outcomes.into_iter().for_each(|outcome| report.push(outcome));
        report
    }
}

/// A database's URL may be given where it does not belong, and then comes back in the complaint.
fn without_url_password(text: String) -> String {
    let start =
        ["postgres", "mysql", "mariadb"].iter().filter_map(|scheme| text.find(scheme)).min();
    let password = || {
        let account = start? + text[start?..].find(":/")? + 2;
        let word = text[account..].split_whitespace().next()?;
        let (colon, end) = (word.find(':')?, word.rfind('@')?);
        (colon < end && &word[colon..end] != ":PASSWORD")
            .then_some(account + colon + 1..account + end)
    };
    match password() {
        Some(range) => {
            [&text[..range.start], "***", &without_url_password(text[range.end..].to_owned())]
                .concat()
        }
        None => text,
    }
}
