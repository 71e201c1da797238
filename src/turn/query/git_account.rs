//! Saying what turns did to a repository: what it lost, and how to get that back by hand.

use std::collections::BTreeSet;
use std::io;

use bstr::ByteSlice;

use super::changes::{Change, Changes, Stretch};
use super::git::{GitFolder, git_folder_of, value_of};
use crate::disk::RelPath;
use crate::project::git_files::{self, HEAD, Move, Part, STASH, STASH_LOG};
use crate::text::{from_bytes, shell_word, some_of};
use crate::tree::{Objects, State};

const LOST_REPOSITORY: &str = "the repository";

#[derive(Default)]
pub struct GitAccount {
    /// Each with its id, where it has one.
    pub lost: Vec<String>,
    /// What was only added or rearranged.
    other: BTreeSet<String>,
    /// The arguments of the git commands that bring each ref back, and overwrite none.
    pub recovery: Vec<String>,
    /// The files in the project are those of another commit than before.
    pub has_checked_out: bool,
}

impl GitAccount {
    pub fn is_gone(&self) -> bool {
        self.lost.first().is_some_and(|first| first == LOST_REPOSITORY)
    }

    pub fn summary(&self) -> String {
        let lost = (!self.lost.is_empty()).then(|| format!("lost {}", some_of(&self.lost)));
        let other = (!self.other.is_empty()).then(|| some_of(&self.other));
        lost.into_iter().chain(other).collect::<Vec<_>>().join("; ")
    }

    fn note_ref(&mut self, new: GitFolder, name: &[u8], change: &Change) -> io::Result<()> {
        let kinds = [("refs/heads/", "branch"), ("refs/tags/", "tag"), ("", "ref")];
        let kind = |(start, kind): (&str, _)| Some((kind, name.strip_prefix(start.as_bytes())?));
        let (kind, short) = kinds.into_iter().find_map(kind).unwrap_or_default();
        let shown = format!("{kind} {}", from_bytes(short));
        let Some(was) = value_of(&change.before) else {
            self.other.insert(format!("new {shown}"));
            return Ok(());
        };
        let (id, is) = (from_bytes(was), value_of(&change.after));
        match is {
            None => self.lost.push(format!("{shown} ({id})")),
            Some(is)
                if git_files::has_only_advanced(was, is, &new.read([b"logs/", name].concat())?) =>
            {
                self.other.insert(format!("new commits on {shown}"));
            }
            Some(_) => self.lost.push(format!("commit {id} from {shown}")),
        }
        let command = if kind == "ref" { "update-ref" } else { kind };
        let free_name = [short, if is.is_some() { b"-before" } else { b"" }].concat();
        self.recovery.push(format!("{command} {} {}", shell_word(free_name), shell_word(was)));
        Ok(())
    }

    fn note_head(&mut self, [old, new]: [GitFolder; 2], change: &Change) -> io::Result<()> {
        let (Some(was), Some(is)) = (value_of(&change.before), value_of(&change.after)) else {
            self.lost.extend((change.after == State::Absent).then(|| HEAD.to_owned()));
            return Ok(());
        };
        let (old_log, log) = (old.read("logs/HEAD")?, new.read("logs/HEAD")?);
        let added = log.strip_prefix(&old_log[..]).unwrap_or(&log);
        let is_checkout = |it: Move| it.from != it.to && it.message.starts_with(b"checkout:");
        self.has_checked_out = old.commit()? != new.commit()?
            && (added.is_empty() || git_files::moves(added).any(is_checkout));
        match was.strip_prefix(b"ref: refs/heads/") {
            Some(branch) => {
                self.other.insert(format!("left branch {}", from_bytes(branch)));
                self.recovery.push(format!("switch {}", shell_word(branch)));
            }
            None => {
                let tip = new.commit()?.unwrap_or(is.into());
                if !git_files::has_only_advanced(was, &tip, added) {
                    self.lost.push(format!("the detached HEAD ({})", from_bytes(was)));
                }
                self.other.insert("moved HEAD".to_owned());
                self.recovery.push(format!("switch --detach {}", shell_word(was)));
            }
        }
        Ok(())
    }

    fn note_stash(&mut self, folders: [GitFolder; 2]) -> io::Result<()> {
        let [old, new] = [folders[0].read(STASH_LOG)?, folders[1].read(STASH_LOG)?];
        let [old, new] = [&old, &new].map(|log| git_files::moves(log).collect::<Vec<_>>());
        let is_in = |log: &[Move], entry: &Move| log.iter().any(|other| other.to == entry.to);
        for entry in old.iter().filter(|entry| !is_in(&new, entry)) {
            let id = from_bytes(entry.to);
            self.lost.push(format!("stash {id}"));
            self.recovery.push(format!("stash store -m {} {id}", shell_word(entry.message)));
        }
        if new.iter().any(|entry| !is_in(&old, entry)) {
            self.other.insert("a new stash".to_owned());
        }
        Ok(())
    }
}

/// The changes in the git folder `folder`, each from its first to its last.
pub fn changes_in(
    objects: &Objects,
    changes: &Changes,
    folder: &RelPath,
    stretch: &Stretch,
) -> io::Result<Vec<(RelPath, Change)>> {
    let mut found = Vec::new();
    let from_folder = changes.by_path.range(folder..);
    let below = from_folder.take_while(|(path, _)| path.as_bytes().starts_with(folder.as_bytes()));
    for (path, changes) in below.filter(|(path, _)| path.is_within(folder)) {
        if git_folder_of(objects, [stretch.from, stretch.to], path)? == *folder {
            found.extend(Change::spanning(changes).map(|change| (path.clone(), change)));
        }
    }
    Ok(found)
}

/// `changes` are those in `folder`.
pub fn account_for(
    objects: &Objects,
    folder: &RelPath,
    stretch: &Stretch,
    changes: &[(RelPath, Change)],
) -> io::Result<GitAccount> {
    let folders = [stretch.from, stretch.to].map(|checkpoint| GitFolder {
        objects,
        checkpoint,
        path: folder,
    });
    let mut account = GitAccount::default();
    for (path, change) in changes {
        let (name, was_there) = (path.below(folder), change.before != State::Absent);
        let other = match Part::of(name) {
            _ if name.is_empty() && !was_there => {
                account.other.insert("a new repository".to_owned());
                return Ok(account);
            }
            _ if name.is_empty() => {
                account.lost.push(LOST_REPOSITORY.to_owned());
                continue;
            }
            Part::Ref if name == STASH.as_bytes() => continue,
            // Where all of it is gone, the refs and the stash are what is worth naming.
            part if account.is_gone()
                && (name == HEAD.as_bytes() || !matches!(part, Part::Ref | Part::StashLog)) =>
            {
                continue;
            }
            Part::Ref if name == HEAD.as_bytes() => {
                account.note_head(folders, change).map(|()| None)?
            }
            Part::Ref => account.note_ref(folders[1], name, change).map(|()| None)?,
            Part::StashLog => account.note_stash(folders).map(|()| None)?,
            Part::Index => Some("a changed index"),
            Part::Operation => Some("a merge or rebase that began or ended"),
            Part::Setting if name == b"config" && has_lost_lines(folders, name)? => {
                account.lost.push("settings from git's config".to_owned());
                None
            }
            // A push that sets an upstream writes here too.
            Part::Setting if !was_there || name == b"config" => Some("changed settings"),
            _ if change.before.is_folder() || !was_there => None,
            part => {
                let lost = match part {
                    Part::Object => "objects".to_owned(),
                    Part::Reftable => "refs, perhaps (ckpt does not read reftables)".to_owned(),
                    _ => name.as_bstr().to_string(),
                };
                if !account.lost.contains(&lost) {
                    account.lost.push(lost);
                }
                None
            }
        };
        account.other.extend(other.map(str::to_owned));
    }
    Ok(account)
}

fn has_lost_lines([old, new]: [GitFolder; 2], name: &[u8]) -> io::Result<bool> {
    let (old, new) = (old.read(name)?, new.read(name)?);
    let new: BTreeSet<_> = new.lines().collect();
    Ok(old.lines().any(|line| !new.contains(line)))
}

/// An account of each repository that `changes` have changed.
pub fn git_accounts(
    objects: &Objects,
    changes: &Changes,
) -> io::Result<Vec<(RelPath, GitAccount)>> {
    let mut accounts = Vec::new();
    for (folder, stretch) in &changes.repositories {
        let changes = changes_in(objects, changes, folder, stretch)?;
        if !changes.is_empty() {
            accounts.push((folder.clone(), account_for(objects, folder, stretch, &changes)?));
        }
    }
    Ok(accounts)
}
