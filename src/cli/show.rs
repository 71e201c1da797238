use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use serde_json::json;

use super::arguments::MomentFlags;
use super::guess::{is_file, refuse_turns_among};
use super::ui::Ui;
use crate::bucket::Revision;
use crate::error::{Context, Error, Result};
use crate::ops::look;
use crate::project::Project;
use crate::server::Address;
use crate::text;
use crate::turn::TurnRef;

/// Print a file as it was, byte for byte
#[derive(clap::Args)]
pub struct Args {
    /// The file, or a named database's URL, for its dump
    file: PathBuf,
    /// Which copy [default: the file's base]
    #[arg(conflicts_with = "moment")]
    version: Option<PathBuf>,
    #[command(flatten)]
    moment: MomentFlags,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        if self.moment.0.is_empty() {
            let words = Vec::from_iter([&self.file].into_iter().chain(&self.version).cloned());
            refuse_turns_among(project, "show", &words)?;
        }
        if let Some((turn, file)) = self.file.to_str().and_then(|word| word.split_once(':'))
            && let Ok(turn) = turn.parse::<TurnRef>()
            && !is_file(project, &self.file)
        {
            let show = project.command(&format!("show {} --after {turn}", text::shell_word(file)));
            return Err(Error::usage("the file and the turn are two arguments")
                .hint(format!("try: {show}")));
        }
        let version =
            self.version.map(|word| word.to_string_lossy().parse::<Revision>()).transpose()?;
        let is_database = self.file.to_str().is_some_and(Address::is_meant);
        let mut copy = BufReader::new(match self.moment.chosen(None)? {
            None if is_database => {
                return Err(Error::usage("a database has no versions")
                    .hint("add --before N or --after N for a turn"));
            }
            Some(moment) => look::show(project, &self.file, moment)?,
            None => project.show(&self.file, version.as_ref())?,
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
