//! The outcome of editing a host's file, whatever its format.

/// The error says why the file cannot be edited.
pub type Edit<T> = Result<T, String>;
