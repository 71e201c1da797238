//! The new conversation that `rewind` and `fork` can start.

use std::path::Path;

use serde_json::json;

use super::ui::Ui;
use crate::agents::conversation::Cut;
use crate::error::Result;

pub fn start_conversation(
    ui: &mut Ui,
    cut: Cut,
    elsewhere: Option<&Path>,
    dry_run: bool,
) -> Result<()> {
    let turn = cut.turn;
    ui.json(&json!({ "dry_run": dry_run }));
    if dry_run {
        ui.line(format!("a new conversation would end just before turn {turn}"));
        return Ok(());
    }
    let conversation = cut.write(elsewhere)?;
    ui.line(format!("to go on from just before turn {turn}: {}", conversation.resume));
    ui.json(&json!({ "conversation": conversation }));
    Ok(())
}
