//! Which files take a host's hooks, and whether they have them.

use super::draft::Draft;
use super::part::Part;
use crate::error::Result;
use crate::hosts::{Host, Layout, Scope, Setup};
use crate::project::{Project, settings};

/// How many of a host's events reach ckpt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hooked {
    None,
    Some,
    All,
}

/// Some of a host's hooks, and where they can go.
struct Place {
    part: Part,
    usual: String,
    /// For a script, if a file of the user's is in its way.
    spare: Option<String>,
}

impl Place {
    /// A script of the user's that calls ckpt does the job.
    fn chosen(&self, top: &Project) -> &str {
        let is_free = || {
            top.config_text(&self.usual).is_ok_and(|text| text.is_empty() || text.contains("ckpt"))
        };
        let is_usable = || self.file_on_way(top).is_none() && is_free();
        self.spare.as_ref().filter(|_| !is_usable()).unwrap_or(&self.usual)
    }

    fn file_on_way(&self, top: &Project) -> Option<&str> {
        let mut above = self.usual.match_indices('/').map(|(slash, _)| &self.usual[..slash]);
        above.find(|above| top.root().join(above).is_file())
    }

    fn all(&self) -> impl Iterator<Item = &String> {
        [&self.usual].into_iter().chain(&self.spare)
    }
}

fn places(host: &'static Host, scope: Scope) -> Vec<Place> {
    let (Some(hooks), &Layout { hooks: Some(usual), spare_hooks, .. }) =
        (&host.hooks, host.layout(scope))
    else {
        return Vec::new();
    };
    match &hooks.setup {
        Setup::Settings(settings) => {
            vec![Place { part: Part::Hooks(settings), usual: usual.to_owned(), spare: None }]
        }
        &Setup::OwnFiles { names, extension, text } => {
            // With an extension it can stand beside the user's own scripts, which usually have none.
            let spare_extension = if extension.is_empty() { ".sh" } else { extension };
            let place = |name| Place {
                part: Part::HookFile(text),
                usual: format!("{usual}/{name}{extension}"),
                spare: spare_hooks.map(|folder| format!("{folder}/{name}{spare_extension}")),
            };
            names.iter().map(place).collect()
        }
    }
}

/// Each file that may have hooks of `host`.
pub fn parts(host: &'static Host, scope: Scope) -> Vec<(String, Part)> {
    let places = places(host, scope);
    places.iter().flat_map(|place| place.all().map(|path| (path.clone(), place.part))).collect()
}

/// A worktree has only the settings that are committed, unless the host lends it these.
pub fn worktree_parts(host: &'static Host, scope: Scope) -> Vec<(String, Part)> {
    let place = host.layout(scope).worktree_hooks;
    let Some((path, (folder, name))) = place.and_then(|path| Some((path, path.rsplit_once('/')?)))
    else {
        return Vec::new();
    };
    let hooks = parts(host, scope).into_iter().map(|(_, part)| (path.to_owned(), part));
    hooks.chain([(format!("{folder}/.gitignore"), Part::IgnoredSettings(name))]).collect()
}

pub fn connect(draft: &mut Draft, host: &'static Host) {
    let (top, mut taken) = (draft.top, Vec::new());
    for place in places(host, draft.scope) {
        let chosen = place.chosen(top);
        draft.add(chosen, place.part);
        place.all().filter(|path| *path != chosen).for_each(|path| draft.remove(path, place.part));
        taken.extend(
            (chosen != place.usual)
                .then(|| place.file_on_way(top).unwrap_or(&place.usual).to_owned()),
        );
    }
    if let Some(first) = taken.first() {
        top.warn(format!(
            "{first}: a file of yours is in the way, so {host} is not fully recorded in an editor; move that and run `ckpt init` again, or have a script there pass its input to `ckpt hook {host}`"
        ));
    }
}

pub fn hooked(host: &'static Host, scope: Scope, top: &Project) -> Result<Hooked> {
    let (mut has_any, mut has_all) = (false, true);
    for place in places(host, scope) {
        let chosen = place.chosen(top);
        for path in place.all().filter(|path| top.root().join(path).exists()) {
            // A host follows a symlink wherever it leads, so this does too.
            let text = top.config_text(path)?;
            let unusable = |cause| settings::invalid(path, cause);
            has_any |= !text.is_empty()
                && (place.part.is_in(&text).map_err(unusable)?
                    || place.part.remove(&text).map_err(unusable)?.as_ref() != Some(&text));
        }
        let text = top.config_text(chosen)?;
        let stat = top
            .locate(&top.root().join(chosen))
            .ok()
            .and_then(|path| top.dir.stat_path(&path).ok()?);
        has_all &=
            !text.is_empty() && place.part.is_in(&text) == Ok(true) && !place.part.cannot_run(stat);
    }
    Ok(match (has_any, has_all) {
        (false, _) => Hooked::None,
        (true, false) => Hooked::Some,
        (true, true) => Hooked::All,
    })
}
