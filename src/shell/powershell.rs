//! Walking a PowerShell script. The grammar finds its commands, and each is then split into words here, because
//! the grammar cuts a bare argument wherever it would cut an expression, and gives up on some that are valid.

use std::mem;

use tree_sitter::Node;

use super::place::Place;
use super::reader::Reader;
use super::stream::Stream;
use super::word::{LIST, Word};

pub fn read(reader: &mut Reader, source: &str, place: &mut Place) {
    let source = format!("{source}\n");
    if let Some(tree) = reader.parse(tree_sitter_powershell::LANGUAGE, &source) {
        Script(&source).statement(reader, tree.root_node(), place);
    }
}

#[derive(Clone, Copy)]
struct Script<'s>(&'s str);

impl<'s> Script<'s> {
    fn text(self, node: Node) -> &'s str {
        self.0.get(node.byte_range()).unwrap_or_default().trim()
    }

    fn statement(self, reader: &mut Reader, node: Node, place: &mut Place) {
        let parts: Vec<_> = node.named_children(&mut node.walk()).collect();
        // An expression has a node for each level of precedence, which need not count as depth.
        if let [only] = &parts[..]
            && node.kind().ends_with("_expression")
            && only.byte_range() == node.byte_range()
        {
            return self.statement(reader, *only, place);
        }
        reader.deeper(|reader| match (node.kind(), &parts[..]) {
            ("pipeline_chain", stages) => self.pipeline(reader, stages, place),
            ("command", _) => self.command(reader, node, &parts, place),
            ("assignment_expression", [name, operator, value]) => {
                let value = self.value(reader, *value, place);
                let value = if self.text(*operator) == "=" {
                    Word::joined(&value, LIST)
                } else {
                    Word::default()
                };
                // PowerShell refuses to set `$HOME`, and goes on.
                let name = self.text(*name).rsplit('$').next().unwrap_or_default();
                if !name.eq_ignore_ascii_case("home") {
                    place.assign(name_of(name), value);
                }
            }
            ("script_parameter", _) if let Some((kind, name)) = self.text(node).rsplit_once('$') && kind.to_lowercase().contains("[switch]") => {
                let is_given = |word: &Word| word.text().is_none_or(|text| text.len() > 1 && format!("-{name}").to_lowercase().as_bytes().starts_with(&text.to_ascii_lowercase()));
                if place.arguments.as_ref().is_some_and(|arguments| !arguments.iter().any(is_given)) {
                    place.set(name, Word::literal("false"));
                }
            }
            ("if_statement", [condition, body, others @ ..]) => {
                let is_ruled_out = matches!(&self.value(reader, *condition, place)[..], [flag] if flag.is_certain() && flag.is("false"));
                let branches = Some(body).filter(|_| !is_ruled_out).into_iter().chain(others);
                place.perhaps(|place| branches.for_each(|branch| self.statement(reader, *branch, place)));
            }
            ("foreach_statement", [.., name, values, body]) => {
                for value in self.value(reader, *values, place) {
                    place.set(name_of(self.text(*name).trim_start_matches('$')), value);
                    self.statement(reader, *body, place);
                }
            }
            ("parenthesized_expression" | "sub_expression" | "array_expression", [inner]) => {
                let value = Word::joined(&self.value(reader, *inner, place), LIST);
                place.substitutions.push((self.text(node).to_owned(), value));
            }
            (kind, parts) => {
                // A method can do anything, as `[IO.Directory]::Delete` does. A function is given values out of sight.
                if kind.starts_with("invokation_") && !is_harmless_method(self.text(node)) {
                    reader.give_up();
                }
                place.knows_all_variables &= !matches!(kind, "function_statement" | "param_block");
                parts.iter().for_each(|part| self.statement(reader, *part, place));
            }
        });
    }

    fn value(self, reader: &mut Reader, node: Node, place: &mut Place) -> Vec<Word> {
        let was_piped = mem::replace(&mut place.is_piped, true);
        reader.output = Stream::Unknown;
        self.statement(reader, node, place);
        place.is_piped = was_piped;
        reader.lines_of(&reader.output.clone(), place).unwrap_or_else(|| vec![Word::default()])
    }

    fn pipeline(self, reader: &mut Reader, stages: &[Node], place: &mut Place) {
        let outer = (place.input.clone(), place.is_piped);
        for (at, &stage) in stages.iter().enumerate() {
            place.is_piped = outer.1 || at + 1 < stages.len();
            self.statement(reader, stage, place);
            match (stage.kind(), &split(self.text(stage))[..]) {
                ("command", _) => {}
                ("redirections", typed) => drop(without_redirections(reader, typed, place)),
                (_, [only]) => reader.output = Stream::Lines(expand(only, place)),
                _ => reader.output = Stream::Unknown,
            }
            place.input = reader.output.clone();
        }
        (place.input, place.is_piped) = outer;
    }

    fn words(self, reader: &mut Reader, command: Node, place: &Place) -> Vec<&'s str> {
        let typed = split(self.0.get(command.start_byte()..).unwrap_or_default());
        without_redirections(reader, typed.strip_prefix(&["&"]).unwrap_or(&typed), place)
    }

    fn command(self, reader: &mut Reader, node: Node, parts: &[Node], place: &mut Place) {
        let input = place.input.clone();
        let is_loop = parts.first().is_some_and(|name| {
            ["%", "foreach", "foreach-object"].contains(&&*self.text(*name).to_lowercase())
        });
        let items = if is_loop { reader.lines_of(&input, place) } else { None };
        for item in items.unwrap_or_else(|| vec![Word::default()]) {
            let outer = place.variable("_");
            if is_loop {
                place.set("_", item);
            }
            parts.iter().for_each(|part| self.statement(reader, *part, place));
            place.set("_", outer);
        }
        place.input = input;
        let typed = self.words(reader, node, place);
        let mut words = Vec::new();
        for (at, word) in typed.iter().enumerate() {
            // Each item of a list that follows a parameter's name belongs to that.
            let parameter = at
                .checked_sub(1)
                .map(|before| typed[before])
                .filter(|before| ["-path", "-literalpath"].contains(&&*before.to_lowercase()));
            for (index, item) in expand(word, place).into_iter().enumerate() {
                words.extend(
                    parameter.filter(|_| index > 0).map(Word::literal).into_iter().chain([item]),
                );
            }
        }
        self.text(node).clone_into(&mut reader.typed);
        reader.command(&words, place);
    }
}

fn is_harmless_method(call: &str) -> bool {
    const HARMLESS: [&str; 10] = [
        "contains",
        "endswith",
        "replace",
        "round",
        "split",
        "startswith",
        "substring",
        "tolower",
        "tostring",
        "trim",
    ];
    let name = call.rsplit_once('(').and_then(|(start, _)| start.rsplit(['.', ':']).next());
    name.is_some_and(|name| HARMLESS.contains(&&*name.to_lowercase()))
        && !call.to_lowercase().contains("file")
}

fn without_redirections<'t>(reader: &mut Reader, typed: &[&'t str], place: &Place) -> Vec<&'t str> {
    let (mut words, mut typed) = (Vec::new(), typed.iter().copied());
    while let Some(word) = typed.next() {
        match word
            .trim_start_matches(['*', '1', '2', '3', '4', '5', '6'])
            .strip_prefix('>')
            .map(|file| file.trim_start_matches('>'))
        {
            None => words.push(word),
            Some(file) => {
                let file = if file.is_empty() { typed.next().unwrap_or_default() } else { file };
                if !file.starts_with('&') && !file.eq_ignore_ascii_case("$null") {
                    reader.redirect(&Word::joined(&expand(file, place), " "), place);
                }
            }
        }
    }
    words
}

/// The words of the command that `script` starts with, as they were typed. A list with commas is one.
pub fn split(script: &str) -> Vec<&str> {
    let (mut words, mut start, mut depth, mut quote) = (Vec::new(), None, 0usize, None);
    let mut letters = script.char_indices();
    while let Some((at, letter)) = letters.next() {
        let (before, after) = (&script[..at], &script[at..]);
        let is_continued = letter == '\n'
            && (before.trim_end_matches('\r').ends_with('`') || before.trim_end().ends_with(','));
        let is_end = ";|)}\n".contains(letter) && !is_continued
            || after.starts_with("&&")
            || letter == '#' && start.is_none();
        if is_end && depth == 0 && quote.is_none() {
            words.extend(start.map(|start| script[start..at].trim_end()));
            return words;
        }
        let is_gap = letter.is_whitespace() || after.starts_with("`\n") || after.starts_with("`\r");
        if is_gap && depth == 0 && quote.is_none() {
            if !before.trim_end().ends_with(',') && !after.trim_start().starts_with(',') {
                words.extend(start.take().map(|start| &script[start..at]));
            }
            continue;
        }
        let first = *start.get_or_insert(at);
        match (letter, quote) {
            ('`', None | Some('"')) => _ = letters.next(),
            (_, Some(open)) if letter == open && after[1..].starts_with(open) => {
                _ = letters.next();
            }
            (_, Some(open)) if letter == open => {
                quote = None;
                // A string that begins a word ends it.
                if depth == 0
                    && script[first..].starts_with(open)
                    && !after[1..].starts_with([',', '.'])
                    && !after[1..].trim_start().starts_with(',')
                {
                    words.extend(start.take().map(|start| &script[start..=at]));
                }
            }
            (_, Some(_)) => {}
            ('"' | '\'', None) => quote = Some(letter),
            ('(' | '{', None) => depth += 1,
            (')' | '}', None) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    words.extend(start.map(|start| &script[start..]));
    words
}

/// The items of one word.
fn expand(typed: &str, place: &Place) -> Vec<Word> {
    let Some(word) = evaluate(typed, place) else { return vec![Word::default()] };
    let items = word.text().unwrap_or_default().split(|&byte| byte == 0).map(|item| {
        let mut item = Word::literal(item);
        (item.is_guess, item.is_one_of_all) = (word.is_guess, word.is_one_of_all);
        item
    });
    items.collect()
}

fn evaluate(mut typed: &str, place: &Place) -> Option<Word> {
    let (mut parts, mut quote) = (Vec::new(), None);
    while let Some(letter) = typed.chars().next() {
        let rest = &typed[letter.len_utf8()..];
        let (part, rest) = match (letter, quote) {
            (_, Some(open)) if letter == open && rest.starts_with(open) => {
                (Word::literal(&rest[..1]), &rest[1..])
            }
            ('"' | '\'', _) if quote.is_none_or(|open| open == letter) => {
                quote = quote.xor(Some(letter));
                typed = rest;
                continue;
            }
            ('`', None | Some('"')) => {
                let (escaped, rest) = rest.split_at_checked(rest.chars().next()?.len_utf8())?;
                (Word::literal(if escaped == "n" { "\n" } else { escaped }), rest)
            }
            ('$', None | Some('"')) | ('(' | '@', None)
                if let Some((value, rest)) = place.substituted(typed.as_bytes()) =>
            {
                (
                    value,
                    typed
                        .get(typed.len() - rest.len()..)
                        .filter(|rest| quote.is_some() || !rest.starts_with('.'))?,
                )
            }
            ('$', None | Some('"')) => variable(rest, quote.is_some(), place)?,
            ('(' | '{' | '[', None) if parts.is_empty() => return None,
            ('@', None) if parts.is_empty() => return None,
            (',', None) => (Word::literal(LIST), rest.trim_start()),
            (' ', None) => (Word::literal(""), rest),
            _ => (Word::literal(&typed[..letter.len_utf8()]), rest),
        };
        parts.push(part);
        typed = rest;
    }
    Some(Word::joined(&parts, "")).filter(|word| word.text().is_some())
}

/// The value of the variable that `typed` starts with, and what follows its name.
fn variable<'t>(typed: &'t str, is_quoted: bool, place: &Place) -> Option<(Word, &'t str)> {
    let (name, rest) = match typed.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => typed.split_at(
            typed
                .find(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter))
                .unwrap_or(typed.len()),
        ),
    };
    let value = match &*name.to_lowercase() {
        "" | "args" | "input" | "profile" => return None,
        "_" | "psitem" => Some(place.variable("_")).filter(|item| item.text() != Some(b""))?,
        "pwd" => place.variable("PWD"),
        name @ ("true" | "false") => Word::literal(name),
        _ => place.variable(name_of(name)),
    };
    let rest = rest
        .get(..9)
        .filter(|property| !is_quoted && property.eq_ignore_ascii_case(".FullName"))
        .map_or(rest, |_| &rest[9..]);
    // Outside a string, that is a property or an item.
    (is_quoted || !rest.starts_with(['.', '['])).then_some((value, rest))
}

/// PowerShell's own variables and the environment's are kept together.
fn name_of(variable: &str) -> &str {
    variable.rsplit(':').next().unwrap_or(variable).trim_matches(['{', '}'])
}

/// The words of each command in `source`, as they were typed and with `|` between them.
#[cfg(all(test, unix))]
pub fn commands(source: &str) -> Vec<String> {
    let (source, mut reader) = (format!("{source}\n"), Reader::new("/".as_ref(), read));
    let tree = reader.parse(tree_sitter_powershell::LANGUAGE, &source);
    let (mut pending, mut found) =
        (Vec::from_iter(tree.as_ref().map(|tree| tree.root_node())), Vec::new());
    while let Some(node) = pending.pop() {
        pending.extend(node.named_children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
        if node.kind() == "command" {
            found.push(Script(&source).words(&mut reader, node, &Place::elsewhere()).join("|"));
        }
    }
    found
}
