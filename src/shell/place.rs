//! What a shell's words depend on, and a subshell has a copy of.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::{env, mem};

use bstr::ByteSlice;

use super::drives::native_path;
use super::stream::Stream;
use super::word::{LIST, Word};
use crate::sys;

/// A shell sets these by itself, so it means nothing that the environment lacks them.
const SHELLS_OWN: &[&str] = &[
    "BASH", "EUID", "FUNCNAME", "HOSTNAME", "IFS", "LINENO", "OLDPWD", "OPT", "OSTYPE", "PPID",
    "RANDOM", "REPLY", "SECONDS", "UID", "ZSH",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    PowerShell,
    Cmd,
}

impl Dialect {
    /// Whether a wildcard or a listing leaves out names that start with a dot. To Windows, they are not hidden.
    pub(super) fn hides_dot_names(self) -> bool {
        self == Self::Bash || self == Self::PowerShell && !cfg!(windows)
    }
}

/// The variables that a command starts with.
#[derive(Clone, Default)]
pub struct Environment(Rc<HashMap<String, Word>>);

impl Environment {
    /// A host gives its hooks and its shell the same.
    pub fn inherited() -> Self {
        let home = env::home_dir().map(|home| ("HOME".into(), home.into()));
        let variables = env::vars_os()
            .chain(home)
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.into_encoded_bytes()));
        variables.collect()
    }
}

impl FromIterator<(String, Vec<u8>)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u8>)>>(variables: I) -> Self {
        let word = |(name, value): (_, Vec<u8>)| (name, Word::literal(sys::with_slashes(&value)));
        Self(Rc::new(variables.into_iter().map(word).collect()))
    }
}

/// Each part that may be `None` is so once a command has set it to what cannot be read.
#[derive(Clone)]
pub struct Place {
    pub dialect: Dialect,
    /// The current folder, with its symlinks as `cd` was given them.
    pub folder: Option<PathBuf>,
    /// Where `cd -` leads.
    pub previous: Option<PathBuf>,
    /// Where `popd` leads. Only the innermost `pushd` is kept.
    pub pushed: Option<PathBuf>,
    variables: Environment,
    /// Whether a variable that is not among those is empty. It may have been set out of sight, or stop the shell.
    pub knows_all_variables: bool,
    /// The arguments of the script or the function at hand.
    pub arguments: Option<Vec<Word>>,
    /// The body of each function, by its name.
    pub functions: Rc<HashMap<Vec<u8>, String>>,
    /// What the commands inside the words at hand print, by their text.
    pub substitutions: Vec<(String, Word)>,
    pub input: Stream,
    /// Whether the command at hand may not be reached, and whether its failure keeps the next from running.
    pub is_conditional: bool,
    pub is_checked: bool,
    /// Whether anything takes the output.
    pub is_piped: bool,
}

impl Place {
    pub fn new(dialect: Dialect, folder: &Path, variables: Environment) -> Self {
        Self {
            dialect,
            folder: Some(folder.to_owned()),
            variables,
            knows_all_variables: true,
            ..Self::elsewhere()
        }
    }

    /// On another machine, or in a container.
    pub fn elsewhere() -> Self {
        Self {
            dialect: Dialect::Bash,
            folder: None,
            previous: None,
            pushed: None,
            variables: Environment::default(),
            knows_all_variables: false,
            arguments: None,
            functions: Rc::default(),
            substitutions: Vec::new(),
            input: Stream::Unknown,
            is_conditional: false,
            is_checked: false,
            is_piped: false,
        }
    }

    pub fn variable(&self, name: &str) -> Word {
        let all = &self.variables.0;
        let in_any_case = || {
            all.iter().find(|(known, _)| {
                self.dialect != Dialect::Bash && known.eq_ignore_ascii_case(name)
            })
        };
        let mut value =
            match (name.parse::<usize>(), all.get(name).or_else(|| Some(in_any_case()?.1))) {
                _ if name == "PWD" => {
                    return self.folder.as_deref().map(word_for).unwrap_or_default();
                }
                (Ok(position @ 1..), _) => match &self.arguments {
                    Some(arguments) => {
                        return arguments.get(position - 1).cloned().unwrap_or(Word::literal(""));
                    }
                    None => return Word::default(),
                },
                (_, Some(value)) => return value.clone(),
                _ if name.eq_ignore_ascii_case("USERPROFILE") => return self.home(),
                _ if !self.knows_all_variables
                    || name == "0"
                    || SHELLS_OWN.iter().any(|start| name.starts_with(start)) =>
                {
                    return Word::default();
                }
                _ => Word::literal(""),
            };
        value.is_guess = true;
        value
    }

    pub fn set(&mut self, name: &str, value: Word) {
        let all = Rc::make_mut(&mut self.variables.0);
        all.retain(|known, _| self.dialect == Dialect::Bash || !known.eq_ignore_ascii_case(name));
        all.insert(name.to_owned(), value);
    }

    /// An assignment that may not be reached leaves both values possible.
    pub fn assign(&mut self, name: &str, value: Word) {
        let earlier = self.variable(name);
        if !self.is_conditional
            || !self.has(name)
            || earlier.text().is_some_and(|text| text.is_empty() || Some(text) == value.text())
        {
            return self.set(name, value);
        }
        let mut either =
            if earlier.text().is_some() { Word::joined(&[earlier, value], LIST) } else { value };
        either.is_guess = true;
        self.set(name, either);
    }

    pub fn has(&self, name: &str) -> bool {
        self.variables.0.keys().any(|known| {
            known == name || self.dialect != Dialect::Bash && known.eq_ignore_ascii_case(name)
        })
    }

    /// Reads what may not be reached.
    pub fn perhaps(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.is_conditional, true);
        read(self);
        self.is_conditional = outer;
    }

    /// Whether the current folder is known to be `top`, or below it.
    pub fn is_within(&self, top: &Path) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.starts_with(top))
    }

    pub fn home(&self) -> Word {
        self.variables.0.get("HOME").cloned().unwrap_or_default()
    }

    /// The output of the command that `typed` starts with, and what follows that.
    pub fn substituted<'t>(&self, typed: &'t [u8]) -> Option<(Word, &'t [u8])> {
        self.substitutions.iter().rev().find_map(|(command, output)| {
            Some((output.clone(), typed.strip_prefix(command.as_bytes())?))
        })
    }

    pub fn path(&self, word: &Word) -> Option<PathBuf> {
        self.absolute(word.text()?)
    }

    pub fn absolute(&self, text: &[u8]) -> Option<PathBuf> {
        let path = native_path(&if self.dialect == Dialect::Bash {
            text.to_vec()
        } else {
            text.replace("\\", "/")
        });
        let path = match &self.folder {
            _ if text.is_empty() => return None,
            Some(folder) => folder.join(path),
            None => path.is_absolute().then_some(path)?,
        };
        // The programs of Windows itself take `x.` for `x`.
        let is_tidied = cfg!(windows) && self.dialect != Dialect::Bash;
        if is_tidied { std::path::absolute(path).ok() } else { Some(path) }
    }

    pub fn enter(&mut self, folder: Option<PathBuf>) {
        self.previous = mem::replace(&mut self.folder, folder.as_deref().map(without_dots));
    }
}

/// For `cd`, `link/..` is where the link lies, not the parent of where it leads.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}

pub fn word_for(path: &Path) -> Word {
    Word::literal(sys::with_slashes(path.as_os_str().as_encoded_bytes()))
}
