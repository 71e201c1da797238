//! The user's pager, for output that does not fit on the terminal.

use std::env;
use std::io::{self, Write};

use crate::process::Supervised;
use crate::sys;

/// Shows `output`, and waits until the user has read it. Says whether there is a pager to do that.
pub fn page(output: &[u8]) -> bool {
    let words = shlex::split(&env::var("PAGER").unwrap_or("less".to_owned())).unwrap_or_default();
    let (Some((program, arguments)), Ok((reader, mut writer))) = (words.split_first(), io::pipe())
    else {
        return false;
    };
    let mut command = sys::command(program.as_ref());
    command.args(arguments).stdin(reader);
    if env::var_os("LESS").is_none() {
        // Colours come through, and the text stays on the screen afterwards.
        command.env("LESS", "FRX");
    }
    let Ok(pager) = Supervised::start(command, None) else { return false };
    // This fails if the user has quit before the end.
    let _ = writer.write_all(output);
    drop(writer);
    pager.wait(None);
    true
}
