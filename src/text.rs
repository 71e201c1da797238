//! Users' bytes and words on their way in and out: decoded, made safe for a terminal, quoted.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::sys;

/// The text of a file that a person may have saved. A byte order mark is honoured and dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, &'static str> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (_, _, true) => Err("it is not UTF-8 text"),
    }
}

/// Bytes as text, with `\xNN` for each that is not UTF-8.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// Whether a terminal would act on `c`, or reorder a line for it, instead of showing it.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that a terminal shows as it is.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !is_control(c) => shown.push(c),
            _ if c.is_ascii() => shown.extend((c as u8).escape_ascii().map(char::from)),
            _ => shown.extend(c.escape_unicode()),
        }
    }
    Cow::Owned(shown)
}

/// One word of a command that can be pasted into the user's shell.
pub fn shell_word(word: impl AsRef<[u8]>) -> String {
    if sys::has_unix_shell() {
        unix_word(word.as_ref())
    } else {
        windows_word(&from_bytes(word.as_ref()))
    }
}

/// `cmd` knows only double quotes. What it or PowerShell would expand inside those is quoted for PowerShell.
fn windows_word(word: &str) -> String {
    const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || r"_-./\:+".contains(c)) {
        return word.to_owned();
    }
    if !word.contains(['"', '“', '”', '„', '$', '`', '%']) && !word.ends_with('\\') {
        return format!("\"{}\"", printable(word));
    }
    let double = |word: String, quote: char| word.replace(quote, &format!("{quote}{quote}"));
    format!("'{}'", SINGLE_QUOTES.into_iter().fold(printable(word).into_owned(), double))
}

fn unix_word(word: &[u8]) -> String {
    let is_bare = |c: char| c.is_alphanumeric() || "_-./,:@+".contains(c);
    match str::from_utf8(word) {
        Ok(text) if !text.is_empty() && text.chars().all(is_bare) => text.to_owned(),
        Ok(text) if !text.contains(is_control) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => format!("$'{}'", word.escape_ascii()),
    }
}

pub const MOST_PROMPT_CHARS: usize = 2000;

/// As much of a prompt as is kept with its turn.
pub fn kept_of_prompt(text: &str) -> String {
    text.trim().chars().take(MOST_PROMPT_CHARS).collect()
}

/// The start of a prompt or a command, to list its turn by.
pub fn label(text: &str) -> String {
    text.trim_start().lines().next().unwrap_or_default().chars().take(200).collect()
}

/// Sixteen hex digits: a checksum, or a stand-in for an id of any length and spelling.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_hex()[..16].to_owned()
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        (_, None) => format!("{number} {noun}s"),
    }
}

/// `a, b, c and 7 more`.
pub fn some_of<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 20;
    let mut items = items.into_iter();
    let named: Vec<_> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// A size as people say it: `812 B`, `1.5 MiB`.
pub fn size(bytes: u64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB"];
    let power = (bytes.max(1).ilog2() as usize / 10).min(units.len() - 1);
    let number = format!("{:.1}", bytes as f64 / (1u64 << (10 * power)) as f64);
    format!("{} {}", number.trim_end_matches(".0"), units[power])
}

/// Bytes for JSON, with nothing lost: as text under `key`, or else under `key_base64`.
pub fn json_field<'a>(key: &str, bytes: &'a [u8]) -> (String, Cow<'a, str>) {
    match str::from_utf8(bytes) {
        Ok(text) => (key.to_owned(), text.into()),
        Err(_) => (format!("{key}_base64"), BASE64_STANDARD.encode(bytes).into()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "needs pwsh"]
    fn powershell_hands_a_program_each_word_as_it_was() -> std::io::Result<()> {
        let words = [
            "src/a.py",
            r"C:\My work\a",
            "it's",
            "$HOME's",
            "a`b’c",
            "50%",
            "a,b",
            "@x",
            "(a);b&c",
            "#1",
            "“q”",
            "~",
            "é",
        ];
        let line = format!("printf '%s\\n' {}", words.map(windows_word).join(" "));
        let output = Command::new("pwsh").args(["-NoProfile", "-Command", &line]).output()?;
        assert_eq!(Vec::from_iter(String::from_utf8_lossy(&output.stdout).lines()), words);
        Ok(())
    }
}
