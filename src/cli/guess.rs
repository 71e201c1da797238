//! Answers to command lines that do not parse. Agents guess, and the likely guesses get the right
//! command back.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::ColorChoice;
use clap::error::{ContextKind, ErrorKind};
use serde_json::json;

use super::ui::Ui;
use crate::error::Error;
use crate::text::shell_word;

/// What agents say, and what they mean.
const SYNONYMS: [(&[&str], &str); 6] = [
    (&["checkpoint", "snapshot", "save", "backup", "commit", "add", "create", "track"], "snap"),
    (&["revert", "reset", "checkout", "recover", "back", "undo", "restore"], "rollback"),
    (&["list", "ls"], "status"),
    (&["versions"], "history"),
    (&["cat"], "show"),
    (&["compare", "changes"], "diff"),
];

pub fn answer(refusal: &clap::Error, words: &[OsString]) -> ExitCode {
    let is_json = words.iter().take_while(|word| *word != "--").any(|word| word == "--json");
    let wants_help = refusal.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if (wants_help || !refusal.use_stderr()) && !is_json {
        let _ = refusal.print();
        return ExitCode::from(if wants_help { 2 } else { 0 });
    }
    let mut ui = Ui::new(is_json, ColorChoice::Auto);
    if refusal.use_stderr() {
        ui.fail([wrong_command(refusal, words).unwrap_or_else(|| from_clap(refusal))]);
    } else {
        ui.json(&json!({ "text": refusal.to_string() }));
    }
    ui.finish()
}

fn wrong_command(refusal: &clap::Error, words: &[OsString]) -> Option<Error> {
    let guess = refusal.get(ContextKind::InvalidSubcommand)?.to_string();
    let error = Error::usage(format!("there is no command `{guess}`"));
    if guess == "redo" {
        let hint = "to take a rollback back, run the command that it printed: \
                    `ckpt rollback FILE VERSION` (`ckpt history FILE` lists the versions)";
        return Some(error.hint(hint));
    }
    let (_, meant) = SYNONYMS.iter().find(|(guesses, _)| guesses.contains(&guess.as_str()))?;
    let mut corrected: Vec<_> = words.iter().map(|it| shell_word(it.as_encoded_bytes())).collect();
    let at = corrected.iter().position(|word| *word == guess)?;
    corrected[at] = (*meant).to_owned();
    if at + 1 == corrected.len() && matches!(*meant, "snap" | "rollback" | "show") {
        corrected.push("FILE".to_owned());
    }
    Some(error.hint(format!("try: ckpt {}", corrected.join(" "))))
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
