//! Edits to files below one folder, gathered in memory and then written.

use std::collections::btree_map::{BTreeMap, Entry};
use std::io;

use serde::Serialize;

use super::edit::Edit;
use super::part::Part;
use crate::disk::{Dir, RelPath, Staged, Stat};
use crate::error::{Context, Error, ErrorCode, Report, Result};
use crate::hosts::Scope;
use crate::project::{Project, settings, stores};
use crate::text::digest;

/// The folder, beside the turn stores, for texts that may have been edited before `init` replaced them.
const REPLACED: &str = "replaced";

#[derive(Serialize)]
pub struct Change {
    pub path: String,
    /// `create`, `update` or `delete`.
    pub action: &'static str,
    pub parts: Vec<&'static str>,
}

pub struct Draft<'a> {
    pub top: &'a Project,
    pub scope: Scope,
    /// By where each really is, once symlinks are followed.
    files: BTreeMap<RelPath, File>,
    errors: Vec<Error>,
}

struct File {
    stat: Option<Stat>,
    before: Option<String>,
    after: Option<String>,
    parts: Vec<&'static str>,
    /// What is replaced may be the user's work.
    needs_copy: bool,
    /// It is a script that has to be made executable.
    cannot_run: bool,
}

impl<'a> Draft<'a> {
    pub fn new(top: &'a Project, scope: Scope) -> Self {
        Self { top, scope, files: BTreeMap::new(), errors: Vec::new() }
    }

    pub fn add(&mut self, path: &str, part: Part) {
        let outcome = self.edit(path, part, |file| part.add(file)).map(|file| {
            if part.cannot_run(file.stat) {
                file.cannot_run = true;
                file.note_change_to(part);
            }
        });
        self.note(outcome);
    }

    pub fn remove(&mut self, path: &str, part: Part) {
        // A file that never names ckpt holds nothing of ckpt's, wherever it is and however broken.
        if self.top.config_text(path).is_ok_and(|text| !text.contains("ckpt"))
            || !self.top.root().join(path).exists()
        {
            return;
        }
        let (top, shown) = (self.top, shown(self.scope, path));
        let outcome = self.edit(path, part, |file| {
            let rest = file.map_or(Ok(None), |it| part.remove(it))?;
            if rest.as_ref().is_some_and(|rest| part.lingers_in(rest)) {
                top.warn(format!(
                    "{shown}: edited since `ckpt init`, so remove ckpt's part by hand"
                ));
            }
            Ok(rest)
        });
        let outcome = outcome.map(drop);
        self.note(outcome);
    }

    fn note(&mut self, outcome: Result<()>) {
        let is_new = |new: &Error| !self.errors.iter().any(|it| it.to_string() == new.to_string());
        let error = outcome.err().filter(is_new);
        self.errors.extend(error);
    }

    fn edit(
        &mut self,
        path: &str,
        part: Part,
        change: impl FnOnce(Option<&str>) -> Edit<Option<String>>,
    ) -> Result<&mut File> {
        let shown = shown(self.scope, path);
        let target = self.top.locate(&self.top.root().join(path)).ok();
        let target = target.filter(|it| !self.top.is_reserved(it)).ok_or_else(|| {
            let why = format!("{shown}: left alone: a symlink leads where ckpt does not write");
            Error::new(ErrorCode::Blocked, why)
                .hint("replace the symlink with a copy, then run the command again")
        })?;
        let file = match self.files.entry(target) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let file = File::read(&self.top.dir, new.key(), &shown)?;
                new.insert(file)
            }
        };
        let after = change(file.after.as_deref())
            .map_err(|cause| settings::invalid(&shown, format!("left alone: {cause}")))?;
        if after != file.after {
            file.needs_copy |= file.after.as_deref().is_some_and(|text| part.may_hide_edits(text));
            file.after = after;
            file.note_change_to(part);
        }
        Ok(file)
    }

    pub fn finish(self, dry_run: bool) -> Report<Change> {
        let mut report = Report { files: Vec::new(), errors: self.errors };
        for (target, file) in
            self.files.into_iter().filter(|(_, file)| file.after != file.before || file.cannot_run)
        {
            let path = shown(self.scope, &target.to_string());
            let action = match (&file.before, &file.after) {
                (None, _) => "create",
                (_, None) => "delete",
                _ => "update",
            };
            let write = || {
                file.keep_copy(self.top, &path).and_then(|()| file.write(&self.top.dir, &target))
            };
            let written = if dry_run { Ok(()) } else { write() };
            let written = written.doing(action, &path);
            report.push(written.map(|()| Change { path, action, parts: file.parts }));
        }
        report
    }
}

fn shown(scope: Scope, path: &str) -> String {
    if scope == Scope::User { format!("~/{path}") } else { path.to_owned() }
}

impl File {
    fn read(top: &Dir, path: &RelPath, shown: &str) -> Result<Self> {
        let reader = top.check_way(&path.parent()).and_then(|()| top.reader_at(path));
        let reader = reader.doing("read it", shown)?;
        let bytes = reader.as_ref().map(|it| it.read_all()).transpose().doing("read it", shown)?;
        let before = bytes.map(String::from_utf8).transpose();
        let before = before.map_err(|_| settings::invalid(shown, "left alone: it is not UTF-8"))?;
        Ok(Self {
            stat: reader.map(|it| it.stat),
            after: before.clone(),
            before,
            parts: vec![],
            needs_copy: false,
            cannot_run: false,
        })
    }

    fn note_change_to(&mut self, part: Part) {
        if !self.parts.contains(&part.name()) {
            self.parts.push(part.name());
        }
    }

    fn keep_copy(&self, top: &Project, shown: &str) -> io::Result<()> {
        let Some(text) = self.before.as_ref().filter(|_| self.needs_copy) else { return Ok(()) };
        let home = stores::home().ok_or_else(|| io::Error::other("CKPT_HOME is not set"))?;
        let (folder, name) = (home.join(REPLACED), digest(text));
        let dir = Dir::open_or_create(&folder, 0o700)?;
        Staged::holding(&dir, text.as_bytes(), 0o600)?.publish(&dir, &name)?;
        top.warn(format!(
            "{shown}: if you had edited it, the old text is in {}",
            folder.join(name).display()
        ));
        dir.sync()
    }

    fn write(&self, top: &Dir, path: &RelPath) -> io::Result<()> {
        // A running host writes its own settings.
        if top.stat_path(path)? != self.stat {
            return Err(io::Error::other("it changed meanwhile"));
        }
        let dir = top.create_all(&path.parent())?;
        if let Some(text) = &self.after {
            let usual = if text.starts_with("#!") { 0o755 } else { 0o644 };
            let mut mode = self.stat.map_or(usual, |stat| stat.mode);
            if self.cannot_run {
                // Whoever may read it may run it.
                mode |= (mode & 0o444) >> 2;
            }
            let mut staged = Staged::holding(&dir, text.as_bytes(), mode)?;
            self.stat.inspect(|stat| staged.file.try_set_owner(stat.owner));
            staged.publish(&dir, path.name())?;
        } else {
            dir.remove(path.name())?;
            // On some of Windows's disks, a folder that is open keeps its name.
            drop(dir);
            remove_emptied_folders(top, path.parent())?;
        }
        path.ancestors().try_for_each(|folder| top.sync_at(&folder))
    }
}

fn remove_emptied_folders(top: &Dir, mut folder: RelPath) -> io::Result<()> {
    while !folder.is_root()
        && let Some(parent) = top.descend(&folder.parent())?
        && parent.remove_if_empty(folder.name())?
    {
        folder = folder.parent();
    }
    Ok(())
}
