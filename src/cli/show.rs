use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use serde_json::json;

use super::arguments::MomentFlags;
use super::ui::Ui;
use crate::bucket::Revision;
use crate::error::{Context, Result};
use crate::ops::look;
use crate::project::Project;
use crate::text;

/// Print a file as it was, byte for byte
#[derive(clap::Args)]
pub struct Args {
    /// The file
    file: PathBuf,
    /// Which copy [default: the file's base]
    #[arg(conflicts_with = "moment")]
    version: Option<Revision>,
    #[command(flatten)]
    moment: MomentFlags,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let mut copy = BufReader::new(match self.moment.chosen(None)? {
            Some(moment) => look::show(project, &self.file, moment)?,
            None => project.show(&self.file, self.version.as_ref())?,
        });
        if ui.is_json() {
            let mut bytes = Vec::new();
            copy.read_to_end(&mut bytes).doing("read its copy", self.file.display())?;
            let (key, content) = text::json_field("content", &bytes);
            ui.json(&json!({ "size": bytes.len(), key: content }));
        }
        while let chunk @ [_, ..] = copy.fill_buf().doing("read its copy", self.file.display())?
            && !ui.is_closed()
        {
            ui.bytes(chunk);
            let length = chunk.len();
            copy.consume(length);
        }
        Ok(())
    }
}
