//! Two outlines against each other.

use std::collections::{BTreeMap, HashSet};

use super::change::{Change, Kind, Severity};
use super::outline::{Definition, Parameter};

/// In order of name. What comes, goes or is renamed with the type around it is not listed.
pub fn compare(old: &[Definition], new: &[Definition]) -> Vec<Change> {
    let mut by_name: BTreeMap<&str, [Vec<&Definition>; 2]> = BTreeMap::new();
    for (side, definitions) in [old, new].into_iter().enumerate() {
        definitions.iter().for_each(|it| by_name.entry(&it.name).or_default()[side].push(it));
    }
    let (mut changes, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for [mut old, mut new] in by_name.into_values() {
        let survivors = new.clone();
        // Overloads pair up with their equal first, then with one that still serves their callers,
        // then with one that is as visible.
        let tests: [fn(&Definition, &Definition) -> bool; 4] = [
            |a, b| a.signature == b.signature,
            serves,
            |a, b| a.is_public == b.is_public,
            |_, _| true,
        ];
        for is_pair in tests {
            old.retain(|before| {
                let at = new.iter().position(|after| is_pair(before, after));
                changes.extend(at.and_then(|at| changed(before, new.remove(at))));
                at.is_none()
            });
        }
        // Of a definition in both branches of an `if`, one can go and nobody is the worse.
        removed.extend(old.into_iter().filter(|gone| !survivors.iter().any(|it| serves(gone, it))));
        added.extend(new);
    }
    let [old_names, new_names] =
        [old, new].map(|side| side.iter().map(|one| one.name.as_str()).collect::<HashSet<_>>());
    let is_inside = |name: &str, own: &HashSet<&str>, other: &HashSet<&str>| {
        name.match_indices('.')
            .any(|(end, _)| own.contains(&name[..end]) && !other.contains(&name[..end]))
    };
    removed.retain(|it| !is_inside(&it.name, &old_names, &new_names));
    added.retain(|it| !is_inside(&it.name, &new_names, &old_names));

    for before in removed {
        let renamed = added
            .iter()
            .position(|after| is_renamed(before, after, old, new))
            .map(|at| added.remove(at));
        let severity = if before.is_public {
            Severity::Breaks
        } else {
            renamed.map_or(Severity::None, arrival)
        };
        let (kind, after) =
            renamed.map_or((Kind::Removed, None), |it| (Kind::Renamed, Some(it.name.clone())));
        changes.push(Change { after, ..Change::new(kind, before, severity) });
    }
    changes.extend(added.into_iter().map(|after| Change::new(Kind::Added, after, arrival(after))));
    changes.sort_by(|a, b| a.name.cmp(&b.name));
    changes
}

/// Whether `after` is as visible as `before`, and breaks none of its callers.
fn serves(before: &Definition, after: &Definition) -> bool {
    before.is_public == after.is_public && fit(before, after) < Severity::Breaks
}

fn arrival(definition: &Definition) -> Severity {
    match (definition.is_public, definition.is_required) {
        (false, _) => Severity::None,
        (true, false) => Severity::Adds,
        (true, true) => Severity::Breaks,
    }
}

/// The same content in the same place, under another name.
fn is_renamed(
    before: &Definition,
    after: &Definition,
    old: &[Definition],
    new: &[Definition],
) -> bool {
    let scope = |it: &Definition| it.name.rfind('.').map(|end| it.name[..end].to_owned());
    let members = |outer: &Definition, all: &[Definition]| -> Vec<_> {
        let inside = |it: &Definition| {
            Some((it.name.strip_prefix(&outer.name)?.strip_prefix('.')?.to_owned(), it.body))
        };
        all.iter().filter_map(inside).collect()
    };
    before.body.is_some()
        && (before.body, &before.kind, &before.parameters)
            == (after.body, &after.kind, &after.parameters)
        && before.name != after.name
        && scope(before) == scope(after)
        && members(before, old) == members(after, new)
}

fn changed(before: &Definition, after: &Definition) -> Option<Change> {
    let severity = match (before.is_public, after.is_public) {
        (true, true) => fit(before, after),
        (true, false) => Severity::Breaks,
        (false, _) => arrival(after),
    };
    if before.signature == after.signature && severity == Severity::None {
        return (before.body != after.body)
            .then(|| Change::new(Kind::BodyChanged, after, severity));
    }
    let describe = |it: &Definition| match (
        before.signature == after.signature && before.is_public != after.is_public,
        it.is_public,
    ) {
        (false, _) => Some(it.signature.clone()),
        (true, is_public) => Some(if is_public { "public" } else { "private" }.to_owned()),
    };
    Some(Change {
        before: describe(before),
        after: describe(after),
        ..Change::new(Kind::SignatureChanged, after, severity)
    })
}

/// What becomes of code that was written against `before`.
fn fit(before: &Definition, after: &Definition) -> Severity {
    if before.contract != after.contract
        || after.bases < before.bases
        || after.is_required && !before.is_required
    {
        return Severity::Breaks;
    }
    match (&before.parameters, &after.parameters) {
        (Some(old), Some(new)) if old == new => Severity::None,
        (Some(old), Some(new)) if takes_every_call(old, new) => {
            if takes_every_call(new, old) {
                Severity::None
            } else {
                Severity::Adds
            }
        }
        (None, None) => Severity::None,
        _ => Severity::Breaks,
    }
}

/// Whether every call that `old` accepts still works, and means the same, with `new`.
fn takes_every_call(old: &[Parameter], new: &[Parameter]) -> bool {
    let positions = |list: &[Parameter]| -> Vec<usize> {
        (0..list.len()).filter(|&at| list[at].is_positional && !list[at].is_variadic).collect()
    };
    let rest = |is_positional| {
        new.iter().position(|it| it.is_variadic && it.is_positional == is_positional)
    };
    let (old_positions, new_positions) = (positions(old), positions(new));
    let mut supplied = vec![false; new.len()];
    for (at, parameter) in old.iter().enumerate() {
        let position = old_positions.iter().position(|&it| it == at);
        let by_position =
            position.map(|position| new_positions.get(position).copied().or(rest(true)));
        let by_name = (!parameter.keyword.is_empty() && !parameter.is_variadic)
            .then(|| new.iter().position(|it| it.keyword == parameter.keyword).or(rest(false)));
        let by_rest = parameter.is_variadic.then(|| rest(parameter.is_positional));
        let ways = [by_position, by_name, by_rest].into_iter().flatten();
        let Some(ways) = ways.collect::<Option<Vec<usize>>>() else { return false };
        let is_one =
            ways.iter().all(|&it| it == ways[0]) || ways.iter().all(|&it| new[it].is_variadic);
        if !is_one || ways.iter().any(|&it| new[it].type_name != parameter.type_name) {
            return false;
        }
        ways.iter().for_each(|&it| supplied[it] |= !parameter.is_optional);
    }
    new.iter()
        .zip(supplied)
        .all(|(it, is_supplied)| is_supplied || it.is_optional || it.is_variadic)
}
