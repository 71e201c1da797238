//! Merges whose right answer is known: a table, and pairs of nearby edits made to real source.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::merge;

#[test]
fn edits_that_touch_merge_only_where_there_is_one_reading() {
    // A letter is a line. The columns: before the turn, after it, now, and what an undo gives.
    let table = [
        ("abc", "aBc", "aBC", Some("abC")),
        ("abc", "ac", "aC", Some("abC")),
        ("abc", "Abc", "Abcd", Some("abcd")),
        ("abxcx", "aBxcx", "aBxCx", Some("abxCx")),
        ("ab_c", "ab_n_c", "aB_n_c", Some("aB_c")),
        ("pfsf", "paSf", "paSt", None),
        ("ab", "abc", "abcd", None),
        ("abc", "aBc", "axBc", None),
        ("xabx", "xAbx", "xABx", None),
        ("axxb", "axxxb", "axYxb", None),
    ];
    let text = |letters: &str| letters.bytes().flat_map(|line| [line, b'\n']).collect::<Vec<_>>();
    for (before, after, now, expected) in table {
        let merged = merge(&text(after), &text(before), &text(now));
        assert_eq!(merged, expected.map(text), "{before} {after} {now}");
    }
}

/// `CKPT_TEST_MERGE_PAIRS` asks for more pairs, and `CKPT_TEST_MERGE_SOURCE` names another folder.
#[test]
fn no_pair_of_nearby_edits_to_real_source_merges_wrongly() {
    let pairs = env::var("CKPT_TEST_MERGE_PAIRS").map_or(3000, |pairs| pairs.parse().unwrap());
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let texts = sources(env::var_os("CKPT_TEST_MERGE_SOURCE").map_or_else(own, PathBuf::from));
    let files: Vec<Vec<_>> =
        texts.iter().map(|text| text.split_inclusive('\n').collect()).collect();
    let (mut dice, mut merged, mut wrong) = (Dice(1), 0, Vec::new());
    let mut tried = 0;
    while tried < pairs {
        let file = &files[dice.below(files.len())];
        let start = dice.below(file.len() - WINDOW);
        let [before, after, now, right] = edit_twice(&file[start..start + WINDOW], &mut dice);
        if may_be_taken_back_by_hand([&before, &after, &now]) {
            continue;
        }
        tried += 1;
        match merge(after.as_bytes(), before.as_bytes(), now.as_bytes()) {
            Some(result) if result == right.as_bytes() => merged += 1,
            Some(result) => wrong.push(in_letters([
                &before,
                &after,
                &now,
                &right,
                &String::from_utf8(result).unwrap(),
            ])),
            None => {}
        }
    }
    println!("of {pairs} pairs, {merged} merge rightly and {} wrongly", wrong.len());
    assert!(wrong.is_empty(), "before, after, now, right and merged:\n{}", wrong.join("\n"));
    assert!(merged > pairs / 3);
}

/// How many lines of a file each pair is made in.
const WINDOW: usize = 30;

/// Whether the user added a line that the turn had removed, or the other way round. The three texts
/// cannot tell that from a user who has taken part of the turn back, so no answer is known.
fn may_be_taken_back_by_hand(texts: [&str; 3]) -> bool {
    let mut counts = HashMap::<&str, [usize; 3]>::new();
    for (version, text) in texts.into_iter().enumerate() {
        for line in text.lines() {
            counts.entry(line).or_default()[version] += 1;
        }
    }
    counts
        .values()
        .any(|[before, after, now]| before != after && before.cmp(after) == now.cmp(after))
}

/// The texts side by side, with a letter for each line, as in the table above.
fn in_letters(texts: [&str; 5]) -> String {
    let mut known = Vec::new();
    let mut letter = |line| {
        if !known.contains(&line) {
            known.push(line);
        }
        ('a'..='z').chain('A'..='Z').nth(known.iter().position(|known| *known == line)?)
    };
    texts.map(|text| text.lines().filter_map(&mut letter).collect::<String>()).join(" ")
}

fn sources(folder: PathBuf) -> Vec<String> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut texts = Vec::new();
    for path in paths {
        if path.is_dir() {
            texts.extend(sources(path));
        } else if let Ok(text) = fs::read_to_string(path)
            && text.lines().count() > WINDOW
            && text.ends_with('\n')
        {
            texts.push(text);
        }
    }
    texts
}

/// The text before the turn, after it, after the user's edit too, and with the user's edit alone.
/// The two edits are up to three lines apart, and never on the same line.
fn edit_twice(lines: &[&str], dice: &mut Dice) -> [String; 4] {
    let first_end = WINDOW / 3 + dice.below(4);
    let second_start = first_end + dice.below(4);
    let ranges = [WINDOW / 3..first_end, second_start..second_start + dice.below(4)];
    let mut new_lines = |mark: &str| {
        let mut text = String::new();
        for _ in 0..dice.below(4) {
            // People copy what is nearby, as it is or with a change.
            let line = lines[dice.below(WINDOW)];
            text += &if dice.below(2) == 0 { line.to_owned() } else { format!("{mark}{line}") };
        }
        text
    };
    let [first, second] = [new_lines("one "), new_lines("two ")];
    let with = |[has_first, has_second]: [bool; 2]| {
        [
            lines[..ranges[0].start].concat(),
            if has_first { first.clone() } else { lines[ranges[0].clone()].concat() },
            lines[ranges[0].end..ranges[1].start].concat(),
            if has_second { second.clone() } else { lines[ranges[1].clone()].concat() },
            lines[ranges[1].end..].concat(),
        ]
        .concat()
    };
    let is_turn_first = dice.below(2) == 0;
    let (turn, user) = ([is_turn_first, !is_turn_first], [!is_turn_first, is_turn_first]);
    [[false; 2], turn, [true; 2], user].map(with)
}

/// A linear congruential generator, so that every run has the same pairs.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
}
