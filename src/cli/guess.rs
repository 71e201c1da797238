//! Answers to command lines that do not parse. Agents guess, and the likely guesses get the right
//! command back.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{ColorChoice, ValueEnum};
use serde_json::json;

use super::ui::Ui;
use crate::bucket;
use crate::diff::Impact;
use crate::error::Error;
use crate::project::Project;
use crate::text::shell_word;

const REMOVE: &str = "init --remove";

/// What agents say, and what they mean.
const SYNONYMS: [(&[&str], &str); 7] = [
    (&["checkpoint", "snapshot", "save", "backup", "commit", "add", "create", "track"], "snap"),
    (&["revert", "reset", "checkout", "recover", "back"], "rollback"),
    (&["list", "ls"], "status"),
    (&["versions"], "history"),
    (&["cat"], "show"),
    (&["compare", "changes"], "diff"),
    (&["uninstall", "off", "disable", "deinit"], REMOVE),
];

pub fn answer(refusal: &clap::Error, words: &[OsString]) -> ExitCode {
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
        ui.fail([wrong_command(refusal, words).unwrap_or_else(|| from_clap(refusal))]);
    } else {
        ui.json(&json!({ "text": refusal.to_string() }));
    }
    ui.finish()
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

fn wrong_command(refusal: &clap::Error, words: &[OsString]) -> Option<Error> {
    let guess = refusal.get(ContextKind::InvalidSubcommand)?.to_string();
    let error = Error::usage(format!("there is no command `{guess}`"));
    let verb = guess.to_lowercase();
    let (_, meant) =
        SYNONYMS.iter().find(|(guesses, meant)| *meant == verb || guesses.contains(&&*verb))?;
    let mut corrected: Vec<_> = words.iter().map(|it| shell_word(it.as_encoded_bytes())).collect();
    let at = corrected.iter().position(|word| *word == guess)?;
    corrected[at] = (*meant).to_owned();
    if at + 1 == corrected.len() && matches!(*meant, "snap" | "rollback" | "show") {
        corrected.push("FILE".to_owned());
    }
    let error = error.hint(format!("try: ckpt {}", corrected.join(" ")));
    if *meant == REMOVE {
        return Some(
            error.hint("that keeps the history; `ckpt init --remove --purge` deletes it too"),
        );
    }
    Some(error)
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
