//! One argument of a command.

use bstr::ByteSlice;

/// Stands for a part of a script that is not known. Read again as bash, it is still unknown.
pub const GAP_IN_TEXT: &str = "$(unknown)";
/// Between the items of a list in a variable, or the values that it may have. No argument has this byte.
pub const LIST: &str = "\0";

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// `None` if only running the command would tell.
    text: Option<Vec<u8>>,
    /// Where `text` is not known: what is known of it, with [`GAP_IN_TEXT`] for the rest.
    outline: Option<Vec<u8>>,
    /// It comes of a glob that ends in `/*`, and so takes all that is visible in a folder.
    pub is_one_of_all: bool,
    /// It may stand for something else, or for more. For one, a variable that nothing sets is taken for empty,
    /// though the agent's shell may have it.
    pub is_guess: bool,
}

impl Word {
    pub fn literal(text: impl AsRef<[u8]>) -> Self {
        Self { text: Some(text.as_ref().to_vec()), ..Self::default() }
    }

    pub fn outlined(outline: Vec<u8>) -> Self {
        Self { outline: Some(outline), ..Self::default() }
    }

    /// For a script or a query, whose other parts still tell.
    pub fn outline(&self) -> String {
        self.text()
            .or(self.outline.as_deref())
            .map_or(GAP_IN_TEXT.into(), <[u8]>::to_str_lossy)
            .into_owned()
    }

    pub fn text(&self) -> Option<&[u8]> {
        self.text.as_deref()
    }

    pub fn is_certain(&self) -> bool {
        self.text.is_some() && !self.is_guess
    }

    /// Whether it is one of `choices`, which have spaces between them.
    pub fn is(&self, choices: &str) -> bool {
        choices.split_ascii_whitespace().any(|choice| self.text() == Some(choice.as_bytes()))
    }

    pub fn after(&self, prefix: &str) -> Option<Self> {
        self.text()?.strip_prefix(prefix.as_bytes()).map(Self::literal)
    }

    /// What follows its last slash.
    pub fn name(&self) -> Self {
        let name = self.text().and_then(|text| text.rsplit(|byte| b"/\\".contains(byte)).next());
        name.map(Self::literal).unwrap_or_default()
    }

    /// `words` as one, with `separator` between them.
    pub fn joined(words: &[Self], separator: &str) -> Self {
        let texts: Option<Vec<_>> = words.iter().map(Self::text).collect();
        let text = texts.map(|texts| bstr::join(separator, texts));
        let is_guess = words.iter().any(|word| word.is_guess);
        let outline =
            text.is_none().then(|| bstr::join(separator, words.iter().map(Self::outline)));
        Self {
            text,
            outline,
            is_guess,
            is_one_of_all: matches!(words, [only] if only.is_one_of_all),
        }
    }

    /// Itself, with `value` wherever `mark` stands in it.
    pub fn filled(&self, mark: &[u8], value: &Self) -> Self {
        match self.text() {
            Some(text) if text == mark => value.clone(),
            Some(text) if !mark.is_empty() && text.contains_str(mark) => Self {
                text: value.text().map(|value| text.replace(mark, value)),
                outline: None,
                ..value.clone()
            },
            _ => self.clone(),
        }
    }
}
