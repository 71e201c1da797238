//! What the rules say of the names in a folder: ignore files, guards, and git's index.

use std::io;
use std::sync::{Arc, LazyLock};

use super::data::LeftOut;
use super::folder_kind::FolderKind;
use super::scope::Scope;
use super::state::{Id, Stamp, State};
use crate::disk::{Dir, RelPath};
use crate::project::Project;
use crate::project::git::{self, Repository};
use crate::project::gitignore::{self, GitRules, Stack};
use crate::project::guard::{Candidate, Guards, IGNORE_FILE, Skip};
use crate::project::rebuildable::is_rebuildable;
use crate::project::settings::Settings;
use crate::project::tracked::Tracked;

/// The rules that hold in the whole project.
pub struct Rules<'a> {
    project: &'a Project,
    pub guards: LazyLock<Guards, Box<dyn FnOnce() -> Guards + Send + 'a>>,
    pub git: GitRules<'a>,
    /// Stands for what `guards` is made from.
    id: Id,
}

/// A folder, and the rules that reach it.
#[derive(Clone)]
pub struct Place<'r, 'a> {
    rules: &'r Rules<'a>,
    pub dir: Dir,
    pub path: RelPath,
    gitignore: Stack,
    /// Why the folder itself is excluded, if it is.
    pub inherited: Option<Skip>,
    /// Changes whenever any of the rules does.
    pub rules_id: Id,
    /// The innermost repository's index.
    tracked: Option<Arc<Tracked>>,
    /// Whether that index is as it was at the last scan.
    pub has_same_index: bool,
    /// Whether what is ignored here is build output.
    is_rebuildable: bool,
}

impl<'a> Rules<'a> {
    pub fn new(project: &'a Project, scope: &'a Scope) -> Self {
        let ckptignore = project.config_text(IGNORE_FILE).unwrap_or_else(|error| {
            project.warn(format!("{error}; turns go on without it"));
            String::new()
        });
        let texts: Vec<_> = [&ckptignore].into_iter().chain(&scope.watched).cloned().collect();
        let guards = move || {
            Guards::new(&Settings::default(), &ckptignore)
                .watching(&scope.watched, || project.ignores_case())
        };
        let id = Id::of(texts.join("\0").as_bytes());
        Self {
            project,
            guards: LazyLock::new(Box::new(guards)),
            git: GitRules::for_turns(project.root()),
            id,
        }
    }

    pub fn at_root(&self) -> Place<'_, 'a> {
        let mut place = Place {
            rules: self,
            dir: self.project.dir.clone(),
            path: RelPath::ROOT,
            gitignore: Stack::default(),
            inherited: None,
            rules_id: self.id,
            tracked: self.tracked_by(Repository::around(self.project.root())),
            has_same_index: false,
            is_rebuildable: false,
        };
        place.take_rules(&self.git);
        place
    }

    fn tracked_by(&self, repository: Option<Repository>) -> Option<Arc<Tracked>> {
        Some(Arc::new(Tracked::new(self.project.root(), repository?)))
    }
}

impl Place<'_, '_> {
    /// The folder `dir`, which stands here as `name`.
    pub fn inner(&self, name: &[u8], dir: Dir, excluded: Option<Skip>) -> Self {
        let is_rebuildable = excluded.is_some() && self.is_rebuildable(name, true);
        let path = self.path.join(name);
        let mut inner = Self { dir, path, inherited: excluded, is_rebuildable, ..self.clone() };
        if let Some(why) = excluded {
            inner.note_rule(&[why as u8]);
        }
        inner
    }

    /// A repository goes by its own rules and its own index, and by none from around it.
    pub fn enter_repository(&mut self) {
        if !self.path.is_root() {
            let top = self.rules.project.absolute_of(&self.path);
            self.tracked = self.rules.tracked_by(Repository::at(&top));
            self.note_rule(git::FOLDER.as_bytes());
            self.take_rules(&GitRules::of(&top));
        }
    }

    fn take_rules(&mut self, rules: &GitRules) {
        self.gitignore = rules.stack(&self.path.clone(), |rule| self.note_rule(rule));
    }

    /// The folder `name`, in which version control keeps a repository.
    pub fn repository(&self, name: &[u8]) -> LeftOut {
        let is_data = matches!(self.inherited, None | Some(Skip::Gitignore));
        LeftOut { path: self.path.join(name), why: Skip::Reserved, is_data }
    }

    /// Inside a folder of data, everything is data.
    fn is_rebuildable(&self, name: &[u8], is_folder: bool) -> bool {
        self.is_rebuildable || self.inherited.is_none() && is_rebuildable(name, is_folder)
    }

    /// Why this folder is no source, if the names in it make it one thing. A git folder that git itself tracks
    /// is a test's input.
    pub fn reason_to_stay_out(&self, kind: Option<FolderKind>) -> Option<Skip> {
        match kind.filter(|_| !self.path.is_root() && !self.is_rebuildable)? {
            FolderKind::Database(_) => self.inherited.or(Some(Skip::Database)),
            _ if self.tracked.as_ref().is_some_and(|tracked| tracked.has(&self.path)) => None,
            _ => Some(Skip::Reserved),
        }
    }

    /// Going without a file's rules only makes a checkpoint hold more. Failing would let an agent
    /// disable its own undo.
    pub fn read_gitignore(&mut self) {
        match gitignore::read(&self.dir, &self.gitignore) {
            Ok(Some(bytes)) => {
                self.note_rule(&[self.path.as_bytes(), b"\0", &bytes].concat());
                self.gitignore = self.gitignore.with_file(&self.path, bytes);
            }
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                let folder = &self.path;
                self.rules
                    .project
                    .warn(format!("{folder}: {error}; turns go on without its rules"));
            }
            _ => {}
        }
    }

    fn note_rule(&mut self, rule: &[u8]) {
        self.rules_id = Id::of(&[&self.rules_id.0, rule].concat());
    }

    pub fn judge(&self, name: &[u8], is_folder: bool, is_cache: bool) -> Option<Skip> {
        let (path, gitignore, inherited) = (&self.path.join(name), &self.gitignore, self.inherited);
        let candidate = Candidate { path, is_folder, is_cache, inherited, gitignore };
        self.rules.guards.exclusion_from_turns(candidate)
    }

    pub fn index_stamp(&self) -> Option<Stamp> {
        self.tracked.as_ref()?.index.as_ref().map(Stamp::from)
    }

    /// Whether git tracks `name` or anything below it, with the stamp of the index that says so.
    /// The index is read only if it has changed since the `last` answer.
    pub fn ask_index(&self, name: &[u8], last: Option<(bool, Stamp)>) -> Option<(bool, Stamp)> {
        let (tracked, index) = (self.tracked.as_ref()?, self.index_stamp()?);
        let answer = last.filter(|&(_, asked)| asked == index);
        Some(answer.unwrap_or_else(|| (tracked.has(&self.path.join(name)), index)))
    }

    /// A repository is often ignored by the one around it just because it is one.
    pub fn is_own_repository(&self, name: &[u8], excluded: Option<Skip>) -> bool {
        let git = || self.dir.child(name).ok()??.child(git::FOLDER).ok()?;
        excluded == Some(Skip::Gitignore)
            && self.inherited.is_none()
            && !is_rebuildable(name, true)
            && git().is_some()
    }

    /// Whether a rule may hold something in the folder `name`, although that is excluded for `why`.
    pub fn is_worth_entering(&self, name: &[u8], why: Skip) -> bool {
        let (guards, path) = (&self.rules.guards, self.path.join(name));
        guards.lifts_inside(&path) || guards.watches_inside(&path, why)
    }

    /// `None` unless a rule or a setting has kept `name` out of source.
    pub fn left_out(&self, name: &[u8], state: &State) -> Option<LeftOut> {
        if state.skip() == Some(Skip::Reserved) {
            return Some(self.repository(name));
        }
        let why = state.skip().filter(|_| state.is_out_of_reach())?;
        let is_folder = state.stamp().is_none();
        let is_data = match why {
            Skip::Gitignore => !self.is_rebuildable(name, is_folder),
            _ => !why.is_ignored(),
        };
        Some(LeftOut { path: self.path.join(name), why, is_data })
    }
}
