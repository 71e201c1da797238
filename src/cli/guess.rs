//! Answers to command lines that are not what was meant. People and agents guess, and the likely guesses get the right
//! command back.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{ColorChoice, ValueEnum};
use serde_json::json;

use super::ui::Ui;
use crate::bucket;
use crate::diff::Impact;
use crate::error::{Error, Result};
use crate::ops::look;
use crate::project::{Project, root};
use crate::text::shell_word;
use crate::turn::{TurnRef, Undone};

const REMOVE: &str = "init --remove";

/// What people say, and what they mean.
const SYNONYMS: [(&[&str], &str); 18] = [
    (&["checkpoint", "snapshot", "save", "backup", "commit", "add", "create", "track"], "snap"),
    (&["revert", "reset", "checkout", "recover", "back"], "rollback"),
    (&["list", "ls"], "status"),
    (&["versions"], "history"),
    (&["cat"], "show"),
    (&["compare", "changes"], "diff"),
    (&["uninstall", "off", "disable", "deinit", "pause", "stop"], REMOVE),
    (&["install", "setup", "enable"], "init"),
    (&["du", "size", "usage", "stats", "info"], "doctor"),
    (&["clean", "cleanup", "prune"], "gc"),
    (&["prompts", "sessions", "timeline", "checkpoints"], "turns"),
    (&["search", "grep", "find"], "turns --grep"),
    (&["forget", "erase", "redact"], "purge"),
    (&["commands", "calls", "tools"], "turns --calls"),
    (&["export", "clone", "branch"], "fork"),
    (&["tag", "mark", "bookmark", "label", "name"], "turn begin -m"),
    (&["push", "sync"], "remote push"),
    (&["pull"], "remote pull"),
];

/// The same where a turn follows. `N` stands for that, and other arguments go at the end.
const WITH_TURN: [(&[&str], &str); 6] = [
    (&["apply", "cherry-pick", "patch"], "diff --turn N | git -C WORKTREE apply"),
    (&["commit", "add", "stage"], "diff --turn N | git apply --cached"),
    (&["revert"], "undo N"),
    (&["reset", "back"], "rewind N"),
    (&["checkout", "branch", "clone", "export"], "fork --after N"),
    (&["forget", "erase", "redact"], "purge --turn N"),
];

/// Commands, flags that they do not have, and the command and flag that are meant. With no flag, the
/// value stands by itself. `=` is for the same command or flag.
const FLAGS: [(&str, &str, &str, &str); 16] = [
    ("diff show restore fork", "--since --time --date", "=", "--at"),
    ("diff restore", "--from", "=", "--before"),
    ("diff", "--last", "=", "--turn last"),
    ("diff", "--name-only --name-status --numstat --summary", "=", "--stat"),
    ("undo rewind rollback", "--at --since", "restore", "--at"),
    ("undo rewind redo", "--turn --to --before", "=", ""),
    ("undo rewind", "--file --path", "=", "--only"),
    ("undo rewind redo restore rollback", "--preview -n", "=", "--dry-run"),
    ("undo rewind redo", "--ours --mine --keep-mine", "=", "--skip-conflicts"),
    ("undo rewind redo", "--theirs --hard --overwrite -f", "=", "--force"),
    ("show", "--turn", "=", "--after"),
    ("restore fork", "--turn --to", "=", "--before"),
    ("history log", "--since --grep --all --calls", "turns", "="),
    ("turns", "--commands --tools --verbose -v", "=", "--calls"),
    ("turns", "--search", "=", "--grep"),
    ("turns", "--last", "=", "-n"),
];

const MARK_A_STATE: &str =
    "to mark the whole project's state: `ckpt turn begin -m LABEL`, then `ckpt turn end`";

/// Commands, words in a line of theirs that does not parse, and the way there where no flag is.
const ADVICE: [(&str, &str, &str); 4] = [
    (
        "undo rewind",
        "--last --all --steps --count",
        "for the newest turn: `ckpt undo`; for several: `ckpt turns`, then `ckpt rewind N` with the oldest",
    ),
    (
        "undo rewind",
        "--exclude --except --keep",
        "name the paths that are to go back with --only; `ckpt diff --turn N --stat` lists them",
    ),
    ("turns history log", "-S -G", "for the turn that wrote a line: ckpt blame FILE"),
    ("snap", "-m --message --all", MARK_A_STATE),
];

pub fn answer(refusal: &clap::Error, words: &[OsString], cli: fn() -> clap::Command) -> ExitCode {
    let options: Vec<_> =
        words.iter().filter_map(|word| word.to_str()).take_while(|&word| word != "--").collect();
    let is_json = options.contains(&"--json");
    let wants_help = refusal.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if (wants_help || !refusal.use_stderr()) && !is_json {
        let _ = refusal.print();
        return ExitCode::from(if wants_help { 2 } else { 0 });
    }
    let mut ui = Ui::new(is_json, color_choice(&options).unwrap_or_default());
    if refusal.use_stderr() {
        let words: Vec<_> = words.iter().flat_map(for_shell).collect();
        let answer = wrong_command(refusal, words.clone())
            .or_else(|| wrong_argument(refusal, words.clone()));
        ui.fail([answer.unwrap_or_else(|| with_advice(refusal, &words, &cli()))]);
    } else {
        ui.json(&json!({ "text": refusal.to_string() }));
    }
    ui.finish()
}

/// A flag and its value become two words.
fn for_shell(word: &OsString) -> impl Iterator<Item = String> {
    let word = word.as_encoded_bytes();
    word.splitn(if word.starts_with(b"--") { 2 } else { 1 }, |&byte| byte == b'=').map(shell_word)
}

fn color_choice(options: &[&str]) -> Option<ColorChoice> {
    let parts = options.iter().flat_map(|option| option.splitn(2, '='));
    ColorChoice::from_str(parts.skip_while(|&part| part != "--color").nth(1)?, false).ok()
}

/// `f minor Add refresh` as the words `f --minor -m 'Add refresh'`, with the first argument that
/// was a guess at a flag. `None` if they are all paths.
pub fn as_flags(
    project: &Project,
    arguments: &[PathBuf],
    is_summary: impl Fn(&str) -> bool,
) -> Option<(String, Vec<String>)> {
    let (mut words, mut summary, mut guess) = (Vec::new(), Vec::new(), None);
    for (at, argument) in arguments.iter().enumerate() {
        let text = argument.to_string_lossy();
        let may_be_flag = at > 0 && !bucket::knows(project, argument);
        match text.to_lowercase().as_str() {
            impact @ ("major" | "minor" | "patch") if may_be_flag && summary.is_empty() => {
                words.push(format!("--{impact}"));
            }
            _ if may_be_flag && is_summary(&text) => summary.push(text.clone()),
            _ => {
                let dot = if text.starts_with('-') { "./" } else { "" };
                words.push(shell_word(
                    [dot.as_bytes(), argument.as_os_str().as_encoded_bytes()].concat(),
                ));
                continue;
            }
        }
        guess.get_or_insert(text);
    }
    words.extend(label_flags(None, (!summary.is_empty()).then_some(&summary.join(" "))));
    Some((guess?.into_owned(), words))
}

pub fn label_flags(impact: Option<Impact>, summary: Option<&str>) -> Vec<String> {
    let impact = impact.map(|impact| format!("--{impact}").to_lowercase());
    impact.into_iter().chain(summary.map(|text| format!("-m {}", shell_word(text)))).collect()
}

fn wrong_command(refusal: &clap::Error, mut corrected: Vec<String>) -> Option<Error> {
    let guess = refusal.get(ContextKind::InvalidSubcommand)?.to_string();
    let error = Error::usage(format!("there is no command `{guess}`"));
    let verb = guess.to_lowercase();
    let at = corrected.iter().position(|word| *word == guess)?;
    if let Some((_, meant)) = WITH_TURN.iter().find(|(guesses, _)| guesses.contains(&&*verb))
        && corrected.get(at + 1).is_some_and(|word| is_turn(word))
    {
        let turn = corrected.remove(at + 1);
        corrected[at] = meant.replace('N', &turn);
        if meant.starts_with("fork") && at + 1 == corrected.len() {
            corrected.push("DIR".to_owned());
        }
        return Some(error.hint(format!("try: ckpt {}", corrected.join(" "))));
    }
    let (_, meant) =
        SYNONYMS.iter().find(|(guesses, meant)| *meant == verb || guesses.contains(&&*verb))?;
    corrected[at] = (*meant).to_owned();
    if at + 1 == corrected.len() && matches!(*meant, "snap" | "rollback" | "show") {
        corrected.push("FILE".to_owned());
    }
    let error = error.hint(format!("try: ckpt {}", corrected.join(" ")));
    Some(match *meant {
        REMOVE => error.hint("that keeps the history; `ckpt init --remove --purge` deletes it too"),
        "snap" => error.hint(MARK_A_STATE),
        "turn begin -m" => error.hint("then `ckpt turn end`; `ckpt restore --before N` goes back there, and `ckpt pin N` keeps it"),
        "rollback" => error.hint("for all that a prompt did: ckpt undo"),
        "status" => error.hint("for what each prompt did: ckpt turns"),
        _ => error,
    })
}

fn wrong_argument(refusal: &clap::Error, mut words: Vec<String>) -> Option<Error> {
    let guess = refusal
        .get(ContextKind::InvalidArg)
        .filter(|_| refusal.kind() == ErrorKind::UnknownArgument)?
        .to_string();
    let at = words.iter().position(|word| *word == shell_word(&guess))?;
    if !guess.starts_with('-') {
        let verb = words[..at].iter().find(|word| is_among("bisect run watch", word))?;
        let error = Error::usage(format!("{verb} needs `--` before the command"));
        // git's bisect takes a command after `run`.
        let is_gits = verb == "bisect" && guess == "run" && at + 1 < words.len();
        let mut command = words.split_off(at).split_off(usize::from(is_gits));
        if matches!(&command[..], [line] if line.contains(' ')) {
            command.insert(0, "sh -c".to_owned());
        }
        return Some(error.hint(format!("try: ckpt {} -- {}", words.join(" "), command.join(" "))));
    }
    let (verb_at, verb, flag) = FLAGS.into_iter().find_map(|(verbs, guesses, verb, flag)| {
        let verb_at = words[..at].iter().position(|word| is_among(verbs, word))?;
        is_among(guesses, &guess).then_some((verb_at, verb, flag))
    })?;
    let error = Error::usage(format!("{} has no option {guess}", words[verb_at]));
    let (verb, flag) = match (verb, flag, words.get(at + 1).is_some_and(|word| is_turn(word))) {
        ("restore", "--at", true) => ("rewind", ""),
        (_, "--at", true) => (verb, "--before"),
        _ => (verb, flag),
    };
    for (at, meant) in [(verb_at, verb), (at, flag)].into_iter().filter(|(_, meant)| *meant != "=")
    {
        meant.clone_into(&mut words[at]);
    }
    words.retain(|word| !word.is_empty());
    let error = error.hint(format!("try: ckpt {}", words.join(" ")));
    Some(match verb {
        "restore" => error.hint("to take back only the agent's work: `ckpt turns --since WHEN`, then `ckpt rewind N` with the oldest"),
        _ => error,
    })
}

/// Whether there is a file called `word`, or ever was.
pub fn is_file(project: &Project, word: &Path) -> bool {
    let is_in_turns = |path| matches!(look::file_history(project, &path), Ok(Some(_)));
    bucket::knows(project, word) || project.locate_as_written(word).is_ok_and(is_in_turns)
}

fn is_turn(word: &str) -> bool {
    word.parse::<TurnRef>().is_ok()
}

/// Fails if turns are among `arguments`, which `verb` takes for paths, and gives the command that names them.
pub fn refuse_turns_among(project: &Project, verb: &str, arguments: &[PathBuf]) -> Result<()> {
    let is_no_file = |word: &&PathBuf| {
        let names_one = |text: &str| text.split("..").all(|end| end.parse::<Undone>().is_ok());
        word.to_str().is_some_and(names_one) && !is_file(project, word)
    };
    let (turns, files): (Vec<_>, Vec<_>) = arguments.iter().partition(is_no_file);
    if turns.is_empty() || !root::has_turns(project.root()) {
        return Ok(());
    }
    let [turns, files] = [turns, files].map(|words| {
        Vec::from_iter(words.iter().map(|word| shell_word(word.as_os_str().as_encoded_bytes())))
    });
    let (first, files) = (&turns[0], files.join(" "));
    let meant = match (verb, &turns[1..]) {
        ("diff", [second]) => format!("diff --after {first} --after {second} {files}"),
        ("show", _) if !files.is_empty() => format!("show {files} --after {first}"),
        ("diff" | "show", _) if first.starts_with(['u', 'U']) => {
            format!("diff --before {first} --after {first} {files}")
        }
        ("diff" | "show", _) => format!("diff --turn {first} {files}"),
        ("restore", _) => format!("restore --before {first} {files}"),
        ("purge", _) => format!("purge --turn {first}"),
        _ if files.is_empty() => format!("undo {first}"),
        _ => format!("undo {first} --only {files}"),
    };
    let error = Error::usage(format!("`{first}` is neither a file nor a version such as v1.2.0"));
    let error =
        error.hint(format!("if you mean the turn, try: {}", project.command(meant.trim_end())));
    Err(match verb == "show" && files.is_empty() && is_turn(first) {
        true => error.hint(format!(
            "for its prompt and its calls: {}",
            project.command(&format!("turns {first}"))
        )),
        false => error,
    })
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// clap's refusal, with what helps more than its own tips do.
fn with_advice(refusal: &clap::Error, words: &[String], cli: &clap::Command) -> Error {
    let has_any = |list: &str| words.iter().any(|word| is_among(list, word));
    let advice =
        ADVICE.into_iter().filter(|(verbs, guesses, _)| has_any(verbs) && has_any(guesses));
    let is_flag =
        refusal.get(ContextKind::InvalidArg).is_some_and(|word| word.to_string().starts_with('-'));
    let command =
        words.iter().fold(cli, |command, word| command.find_subcommand(word).unwrap_or(command));
    let own = command.get_arguments().filter(|flag| !flag.is_global_set() && !flag.is_hide_set());
    let flags = Vec::from_iter(own.filter_map(|flag| Some(format!("--{}", flag.get_long()?))));
    let error = match refusal.kind() == ErrorKind::UnknownArgument && is_flag {
        true => {
            in_one_line(refusal).hint(format!("{} takes {}", command.get_name(), flags.join(", ")))
        }
        false => from_clap(refusal),
    };
    advice.fold(error, |error, (.., advice)| error.hint(advice))
}

/// clap's paragraphs are its message, then tips and the usage.
fn from_clap(refusal: &clap::Error) -> Error {
    let text = refusal.to_string();
    let mut paragraphs =
        text.split("\n\n").map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "));
    let message = paragraphs.next().unwrap_or_default();
    let error = Error::usage(message.trim_start_matches("error: "));
    paragraphs.fold(error, |error, hint| error.hint(hint.trim_start_matches("tip: ")))
}

/// For a caller with no shell: clap's first paragraph says what is wrong, and the rest is advice for one.
pub fn in_one_line(refusal: &clap::Error) -> Error {
    Error::usage(from_clap(refusal).to_string())
}
