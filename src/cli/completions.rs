use clap::Command;
use clap_complete::Shell;
use serde_json::json;

use super::ui::Ui;
use crate::error::Result;

/// Print a script that completes ckpt's commands in your shell
///
/// For bash, add `source <(ckpt completions bash)` to ~/.bashrc. For zsh, save the output as `_ckpt`
/// in a folder of $fpath, and for fish as ~/.config/fish/completions/ckpt.fish.
#[derive(clap::Args)]
pub struct Args {
    /// The shell to write it for
    shell: Shell,
}

impl Args {
    pub fn run(self, mut ckpt: Command, ui: &mut Ui) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut ckpt, "ckpt", &mut script);
        ui.json(&json!({ "text": String::from_utf8_lossy(&script) }));
        ui.bytes(&script);
        Ok(())
    }
}
