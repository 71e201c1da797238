use super::ui::Ui;
use crate::error::{Error, Result};
use crate::project::Project;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _project: &Project, _ui: &mut Ui) -> Result<()> {
        Err(Error::usage("not built yet"))
    }
}
