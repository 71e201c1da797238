//! From a glob as the user typed it to one that is relative to the root.

use std::path::Path;

use super::locate::Standpoint;
use super::policy::{Glob, LEADS_OUT};
use crate::disk::{RelPath, real_path};
use crate::{sys, text};

/// A glob from the command line, where `./src` and `$PWD/src` mean what they do in a shell.
pub fn parse(standpoint: Standpoint, typed: &str) -> Result<Glob, String> {
    let typed = text::from_bytes(&sys::with_slashes(typed));
    let (sign, pattern) = typed.split_at(usize::from(typed.starts_with('!')));
    let names: Vec<_> = pattern.split('/').collect();
    let is_root = |&count: &usize| {
        real_path((names[..count].join("/") + "/").as_ref())
            .is_ok_and(|real| real == standpoint.root)
    };
    let (folder, count) = match names.iter().take_while(|name| matches!(**name, "." | "..")).count()
    {
        0 if Path::new(pattern).is_absolute() => match (1..=names.len()).find(is_root) {
            Some(count) => (RelPath::ROOT, count),
            None => return typed.parse(),
        },
        0 => return typed.parse(),
        count => {
            let folder = standpoint.locate(names[..count].join("/").as_ref());
            (folder.map_err(|_| LEADS_OUT)?, count)
        }
    };
    let literal = |name| text::from_bytes(name).replace('[', "[[]");
    let folder: Vec<_> = folder.names().map(literal).collect();
    let names = folder.iter().map(String::as_str).chain(names[count..].iter().copied());
    format!("{sign}./{}", names.collect::<Vec<_>>().join("/")).parse()
}
