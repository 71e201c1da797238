//! Naming a database, forgetting it, and saying how each stands.

use std::io;

use serde::Serialize;

use crate::disk::{Dir, RelPath};
use crate::error::{Error, ErrorCode, Result};
use crate::project::Project;
use crate::project::privacy::Audience;
use crate::server::{self, Address, Failure};
use crate::text::shell_word;
use crate::turn::{Access, STORE_NAME, Storing, databases, find_store, open, record};

#[derive(Serialize)]
pub struct Database {
    pub url: RelPath,
    /// Whether the user has named it. If not, it was noticed in a `.env` file, and never connected to.
    pub named: bool,
    /// Why it cannot be saved now.
    pub problem: Option<String>,
    /// What mends that, or names it.
    pub fix: Option<String>,
    #[serde(skip)]
    pub address: Address,
}

/// A URL with no password takes the one that the project's `.env` files have for it, so that no hint has to show that.
pub fn name(project: &Project, addresses: &[Address], dry_run: bool) -> Result<()> {
    if dry_run || addresses.is_empty() {
        return Ok(());
    }
    let mut store = open::or_create(project, Access::Write)?;
    let (mut named, noticed) =
        (databases::named(&store.dir).unwrap_or_default(), in_env_files(project));
    for address in addresses {
        let same = noticed
            .iter()
            .map(|(_, found)| found)
            .find(|found| found.name() == address.name() && found.user == address.user);
        let password = address.password.clone().or_else(|| same?.password.clone());
        named.retain(|known| known.name() != address.name());
        named.push(Address { password, ..address.clone() });
    }
    databases::set_named(&store.dir, &named).storing(project)?;
    record::capture(&mut store)?;
    store.commit()
}

/// Its dumps stay for as long as their turns do.
pub fn forget(project: &Project, addresses: &[Address], dry_run: bool) -> Result<()> {
    let named = listed(project, databases::named);
    if let Some(unknown) =
        addresses.iter().find(|address| named.iter().all(|known| known.name() != address.name()))
    {
        let error = Error::at(ErrorCode::NotFound, &unknown.name(), "no such database is named");
        return Err(error.hint(format!("`{}` lists those that are", project.command("doctor"))));
    }
    if matches!(project.audience, Audience::Shell { .. }) {
        let why = "an agent cannot have ckpt forget a database, since its own undo depends on that";
        return Err(Error::new(ErrorCode::Declined, why)
            .hint("ask the user to run the command in a terminal"));
    }
    if !dry_run {
        let store = open::existing(project, Access::Write)?;
        let mut kept = listed(project, databases::named);
        kept.retain(|known| addresses.iter().all(|address| known.name() != address.name()));
        databases::set_named(&store.dir, &kept).storing(project)?;
    }
    Ok(())
}

fn listed(project: &Project, list: impl Fn(&Dir) -> io::Result<Vec<Address>>) -> Vec<Address> {
    let named = find_store(project).ok().flatten().map_or(Ok(Vec::new()), |store| list(&store));
    named
        .inspect_err(|error| {
            project.warn(format!("{STORE_NAME}: {error}; {}", databases::NAME_AGAIN))
        })
        .unwrap_or_default()
}

fn in_env_files(project: &Project) -> Vec<(String, Address)> {
    server::in_env_files(project.root())
        .into_iter()
        .filter_map(|(file, address)| Some((file, address?)))
        .collect()
}

/// Those that are named, and then the local ones that are not.
pub fn survey(project: &Project) -> Vec<Database> {
    let named = listed(project, |store| databases::of_project(project, store));
    let mut all = Vec::from_iter(named.into_iter().map(|address| examine(project, address)));
    for (file, address) in in_env_files(project) {
        if address.seems_local()
            && !file.contains("test")
            && !all.iter().any(|known| known.address.is_same_as(&address))
        {
            let fix =
                Some(project.command(&format!("init --database {}", shell_word(address.url()))));
            all.push(Database {
                url: address.name(),
                named: false,
                problem: Some(format!("{file} has it, and it is not named")),
                fix,
                address,
            });
        }
    }
    all
}

fn examine(project: &Project, address: Address) -> Database {
    let again = || {
        format!("correct that, or name it anew with `{}`", project.command("init --database URL"))
    };
    let missing = server::shortcoming(&address, project.root())
        .map(|(why, package)| (why, format!("install {package}")));
    let (problem, fix) = missing
        .or_else(|| match server::try_dumping(&address, project.root()) {
            Ok(()) | Err(Failure::NoSuchDatabase) => None,
            Err(why @ (Failure::Down | Failure::Slow)) => {
                Some((why.to_string(), "start it".to_owned()))
            }
            Err(why) => Some((why.to_string(), again())),
        })
        .unzip();
    Database { url: address.name(), named: true, problem, fix, address }
}
