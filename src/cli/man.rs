use std::io;

use bstr::ByteSlice;
use clap::Command;
use clap_mangen::Man;
use serde_json::json;

use super::ui::Ui;
use crate::error::{Context, Result};

/// Print the manual page, which has the help of every command
///
/// To install it: ckpt man > ~/.local/share/man/man1/ckpt.1
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, ckpt: Command, ui: &mut Ui) -> Result<()> {
        let page = page(ckpt).doing("write it", "the manual page")?;
        ui.json(&json!({ "text": String::from_utf8_lossy(&page) }));
        ui.bytes(&page);
        Ok(())
    }
}

fn page(ckpt: Command) -> io::Result<Vec<u8>> {
    let mut ckpt = ckpt.disable_help_subcommand(true);
    ckpt.build();
    let (man, mut page) = (Man::new(ckpt.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    ckpt.get_subcommands().try_for_each(|command| describe(command, &mut page))?;
    Ok(page)
}

/// A section for the command, with what would be the sections of its own page inside it.
fn describe(command: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let is_shared = |arg: &clap::Arg| arg.is_global_set() || arg.get_id() == "help";
    let own = command.clone().mut_args(|arg| if is_shared(&arg) { arg.hide(true) } else { arg });
    let (man, mut sections) = (Man::new(own), Vec::new());
    man.render_synopsis_section(&mut sections)?;
    man.render_description_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    let title = command.get_bin_name().unwrap_or_default().to_uppercase();
    page.extend(format!(".SH \"{title}\"\n").bytes());
    for line in sections.lines_with_terminator() {
        page.extend(if line.starts_with_str(".SH ") { b".PP\n" } else { line });
    }
    command.get_subcommands().try_for_each(|command| describe(command, page))
}
