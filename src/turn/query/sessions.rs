//! Sessions by the start of their ids, which hosts make too long to read or type.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::text::some_of;
use crate::turn::model::Timeline;

/// An id of up to this many characters was most likely chosen by a person, and is shown whole.
const READABLE: usize = 16;
const SHORTEST: usize = 8;

pub struct Sessions<'a>(BTreeSet<&'a str>);

impl<'a> Sessions<'a> {
    pub fn of(timeline: &'a Timeline) -> Self {
        Self(timeline.turns.values().map(|turn| &*turn.session).collect())
    }

    fn starting_with(&self, start: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.range(start..).copied().take_while(move |id| id.starts_with(start))
    }

    pub fn short_name(&self, id: &'a str) -> &'a str {
        let mut starts = id.char_indices().skip(SHORTEST).map(|(end, _)| &id[..end]);
        let unique = starts.find(|start| self.starting_with(start).all(|other| other == id));
        unique.filter(|_| id.chars().count() > READABLE).unwrap_or(id)
    }

    /// The one session that `typed` is the id of, or the start of. With none, `typed` itself.
    pub fn named(&self, typed: &'a str) -> Result<&'a str> {
        match self.starting_with(typed).collect::<Vec<_>>()[..] {
            [] => Ok(typed),
            [first, ..] if first == typed => Ok(typed),
            [only] => Ok(only),
            ref several => {
                let names = some_of(several.iter().map(|id| self.short_name(id)));
                Err(Error::usage(format!("`{typed}` is the start of several sessions: {names}"))
                    .hint("give --session one of those"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_leads_back_to_its_session() {
        let table = [
            ("default", "default"),
            ("frontend-agent", "frontend-agent"),
            ("frontend-agent-2", "frontend-agent-2"),
            ("0199aaaa-1111-7000-8000-000000000000", "0199aaaa-1"),
            ("0199aaaa-2222-7000-8000-000000000000", "0199aaaa-2"),
            ("f47ac10b-58cc-4372-a567-0e02b2c3d479", "f47ac10b"),
            ("ééééééééééééééééééééé", "éééééééé"),
        ];
        let sessions = Sessions(table.iter().map(|(id, _)| *id).collect());
        for (id, name) in table {
            assert_eq!((sessions.short_name(id), sessions.named(name).ok()), (name, Some(id)));
        }
        assert!(sessions.named("0199").is_err());
        assert_eq!(sessions.named("other").ok(), Some("other"));
    }
}
