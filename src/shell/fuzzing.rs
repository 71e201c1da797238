//! What the fuzz target asserts of reading commands.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use std::fs;
use std::path::Component;

use bstr::ByteSlice;

use super::targets_of_command;
use crate::fuzzing::empty_scratch;

/// A command line. It is read, and never run.
pub fn command(input: &[u8]) {
    let (command, folder) = (input.to_str_lossy(), empty_scratch());
    let home = folder.join("home");
    fs::create_dir(&home).unwrap();
    let read = |command: &str| targets_of_command(command, &folder, Some(&home));
    for target in read(&command) {
        let is_plain = |part| !matches!(part, Component::CurDir | Component::ParentDir);
        assert!(target.path.is_absolute() && target.path.components().all(is_plain), "{target:?}");
    }
    // What is quoted is text, whatever it says.
    let quoted = command.replace(['\'', '\0'], "");
    assert_eq!(read(&format!("echo '{quoted}'")), []);
    assert_eq!(fs::read_dir(&folder).unwrap().count() + fs::read_dir(&home).unwrap().count(), 1);
}
