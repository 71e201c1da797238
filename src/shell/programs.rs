//! The programs whose arguments are understood.

use super::arguments::{Arguments, Options};
use super::effects::{self, Invocation};
use super::target::Targets;
use super::word::Word;

#[derive(Clone, Copy)]
pub enum Role {
    /// It changes files, and the function says which.
    Changes(fn(&Invocation, &mut Targets)),
    /// It runs its operands as a command, after `skips` of its own. `chdir` are the options that
    /// say where, and `inquires` those with which it runs nothing.
    Wraps {
        skips: usize,
        chdir: &'static str,
        inquires: &'static str,
    },
    /// It runs the script after `-c`.
    Shell,
    Eval,
    Cd,
    Pushd,
    Popd,
}

use Role::{Cd, Changes, Eval, Popd, Pushd, Shell, Wraps};

const WRAPS: Role = Wraps { skips: 0, chdir: "", inquires: "" };

/// A program's names, its options that take a value, and what it does.
#[rustfmt::skip]
const PROGRAMS: [(&str, &str, Role); 33] = [
    ("rm", "", Changes(effects::rm)),
    ("rmdir", "", Changes(effects::rmdir)),
    ("unlink", "", Changes(effects::rm)),
    ("shred", "-n -s --iterations --size --random-source", Changes(effects::shred)),
    ("mv", "-t -S --target-directory --suffix", Changes(effects::mv)),
    ("cp", "-t -S --target-directory --suffix", Changes(effects::cp)),
    ("ln", "-t -S --target-directory --suffix", Changes(effects::ln)),
    ("install", "-t -S -g -m -o --target-directory --suffix --group --mode --owner", Changes(effects::install)),
    ("rsync", "-e -f --rsh --filter --exclude --include --exclude-from --include-from --files-from", Changes(effects::rsync)),
    ("truncate", "-r -s --reference --size", Changes(effects::writes_operands)),
    ("tee", "", Changes(effects::writes_operands)),
    ("sed gsed", "-e -f -l -i? --expression --file", Changes(effects::edits_in_place)),
    ("perl", "-e -E -i? -I? -M? -m?", Changes(effects::edits_in_place)),
    ("dd", "", Changes(effects::dd)),
    ("sort", "-o -k -t -S -T --output", Changes(effects::writes_output)),
    ("curl", "-o -d -u -A -H -X --output", Changes(effects::writes_output)),
    ("wget", "-O -o --output-document", Changes(effects::writes_output)),
    ("find", "", Changes(effects::find)),
    ("git", "-C -c -e --git-dir --work-tree --exclude", Changes(effects::git)),
    ("sudo doas", "-C -D -g -h -p -R -r -T -t -U -u --chdir --group --user", Wraps { skips: 0, chdir: "-D --chdir", inquires: "-l --list" }),
    ("env", "-C -u --chdir --unset", Wraps { skips: 0, chdir: "-C --chdir", inquires: "" }),
    ("command", "", Wraps { skips: 0, chdir: "", inquires: "-v -V" }),
    ("timeout", "-k -s --kill-after --signal", Wraps { skips: 1, chdir: "", inquires: "" }),
    ("time", "-f -o --format --output", WRAPS),
    ("nice ionice", "-c -n --adjustment --class", WRAPS),
    ("stdbuf", "-e -i -o", WRAPS),
    ("exec", "-a", WRAPS),
    ("builtin busybox nohup setsid", "", WRAPS),
    ("sh bash dash ksh zsh", "-o -O --init-file --rcfile", Shell),
    ("eval", "", Eval),
    ("cd", "", Cd),
    ("pushd", "", Pushd),
    ("popd", "", Popd),
];

/// `None` unless the first of `words` is a program of the table, in whatever folder.
pub fn recognise(words: &[Word]) -> Option<(Role, Arguments<'_>)> {
    let (program, words) = words.split_first()?;
    let name = program.name();
    let &(_, valued, role) = PROGRAMS.iter().find(|(names, ..)| name.is(names))?;
    let options = if let Changes(_) = role { Options::Anywhere } else { Options::BeforeOperands };
    Some((role, Arguments::parse(words, valued, options)))
}
