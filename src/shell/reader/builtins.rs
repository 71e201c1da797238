//! The commands that change the shell itself.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::Reader;
use crate::shell::arguments::Arguments;
use crate::shell::place::{Dialect, Place};
use crate::shell::programs::Builtin;
use crate::shell::reach::Certainty;
use crate::shell::target::NOWHERE;
use crate::shell::word::Word;

impl Reader<'_> {
    /// If `folder` is not there, the commands after the `cd` run where the shell was.
    fn after_cd(&mut self, folder: Option<PathBuf>, place: &Place) -> Option<PathBuf> {
        let is_missing = folder.as_ref().is_some_and(|folder| {
            !folder.is_dir()
                && !folder.starts_with(NOWHERE)
                && !folder.ancestors().any(|made| self.targets.writes(made))
        });
        let stays = is_missing
            && !place.is_checked
            && self.reach.certainty != Certainty::Unknown
            && place.dialect != Dialect::Cmd;
        if is_missing && !stays && !place.is_checked {
            self.give_up();
        }
        if stays { place.folder.clone() } else { folder }
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &Arguments, place: &mut Place) {
        let first = arguments.operands.first();
        let folder = |place: &Place, word: &Word| {
            let word = if place.dialect == Dialect::Bash {
                word.clone()
            } else {
                word.filled(b"~", &place.home())
            };
            place.path(&word).filter(|_| word.is_certain())
        };
        match builtin {
            Builtin::Cd => place.enter(match first {
                None => place.path(&place.home()),
                Some(word) if word.is("-") => place.previous.clone(),
                Some(word) => self.after_cd(folder(place, word), place),
            }),
            Builtin::Pushd => {
                place.pushed = place.folder.clone();
                place.enter(first.and_then(|word| folder(place, word)));
            }
            Builtin::Popd => {
                let folder = place.pushed.take();
                place.enter(folder);
            }
            Builtin::Eval => {
                let script = if first.is_some() {
                    Word::joined(arguments.words, " ")
                } else {
                    place.input.whole()
                };
                place.knows_all_variables &= script.text().is_some();
                self.script_in(&script, place);
            }
            Builtin::Source => {
                let (own, outer) = (place.variable("0"), place.arguments.clone());
                self.script_file(
                    first.unwrap_or(&Word::default()),
                    Some(place.dialect),
                    &[],
                    place,
                );
                place.set("0", own);
                place.arguments = outer;
            }
            Builtin::Trap => {
                // It runs later, when more may be set.
                let mut later = place.clone();
                later.knows_all_variables = false;
                if let Some(script) = first.filter(|script| !script.is("-")) {
                    self.script_in(script, &mut later);
                }
            }
            Builtin::Read => {
                let names = arguments.operands.iter().filter_map(|word| word.text()?.to_str().ok());
                names.for_each(|name| place.set(name, Word::default()));
            }
            Builtin::Shift => place.arguments = None,
            Builtin::Strict => {
                place.knows_all_variables &= !arguments.has("-u");
                place.is_checked |= arguments.has("-e");
            }
        }
    }
}
