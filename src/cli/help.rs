//! The page that `ckpt --help` prints: the commands in groups, with those for an emergency first.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Take it back", &["undo", "redo", "rewind", "restore"]),
    ("Find what went wrong", &["status", "turns", "diff", "show", "history", "blame", "bisect"]),
    ("Set up", &["init", "watch", "remote", "doctor"]),
    ("One file at a time, for agents", &["snap", "rollback", "amend"]),
    ("Agents that work alone", &["run", "findings", "ack"]),
    ("Look after the history", &["fork", "pin", "unpin", "verify", "gc", "purge"]),
    ("Plumbing", &["turn", "hook", "mcp", "completions", "man"]),
];

/// `ckpt` has been built, so that each command has its summary.
pub fn with_overview(ckpt: Command) -> Command {
    let (heading, literal) = (ckpt.get_styles().get_header(), ckpt.get_styles().get_literal());
    let mut page = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        let _ = writeln!(page, "\n{heading}{title}:{heading:#}");
        for command in names.iter().filter_map(|name| ckpt.find_subcommand(name)) {
            let (name, about) =
                (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(page, "  {literal}{name:11}{literal:#}  {about}");
        }
    }
    let _ = write!(page, "\n{heading}Options:{heading:#}\n{{options}}");
    ckpt.help_template(page)
}
