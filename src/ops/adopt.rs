use std::path::Path;

use super::journal;
use crate::error::Result;
use crate::project::Project;
use crate::turn::upkeep::FormerStore;
use crate::turn::{Access, open};

pub fn adopt(project: &Project, old_root: &Path) -> Result<()> {
    let former = FormerStore::at(project, old_root)?;
    let mut own = open::if_any(project, Access::Write)?;
    // What is due for the journal goes by the numbers that the turns have now.
    own.iter_mut().for_each(journal::catch_up);
    former.adopt(project, own)
}
