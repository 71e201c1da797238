//! Walking a bash script in the order in which a shell would run it.

use std::mem;
use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::glob;
use super::place::Place;
use super::reader::Reader;
use super::stream::Stream;
use super::word::{LIST, Word};
use super::words;

pub fn read(reader: &mut Reader, source: &str, place: &mut Place) {
    if let Some(tree) = reader.parse(tree_sitter_bash::LANGUAGE, source) {
        Script(source).statement(reader, tree.root_node(), &[], place);
    }
}

#[derive(Clone, Copy)]
struct Script<'s>(&'s str);

impl<'s> Script<'s> {
    fn text(self, node: Node) -> &'s str {
        self.0.get(node.byte_range()).unwrap_or_default()
    }

    /// The grammar hangs a redirection on the whole of `cd a && b >c`. It belongs to the last
    /// command, so `redirects` are handed down to that.
    fn statement(self, reader: &mut Reader, node: Node, redirects: &[Node], place: &mut Place) {
        if node.named_child_count() == 0 && redirects.is_empty() {
            return;
        }
        reader.deeper(|reader| match (node.kind(), &children(node)[..]) {
            ("redirected_statement", [body, own @ ..]) if !is_redirect(body) => {
                self.statement(reader, *body, &[own, redirects].concat(), place);
            }
            ("negated_command", [command]) => self.statement(reader, *command, redirects, place),
            ("list", [first, .., second]) => {
                let is_and = self
                    .0
                    .get(first.end_byte()..)
                    .is_some_and(|rest| rest.trim_start().starts_with("&&"));
                let (holds, outer) =
                    (self.comparison(*first, place), mem::replace(&mut place.is_checked, true));
                self.statement(reader, *first, &[], place);
                place.is_checked = outer;
                match holds {
                    Some(holds) if holds == is_and => {
                        self.statement(reader, *second, redirects, place)
                    }
                    Some(_) => {}
                    None => {
                        place.perhaps(|place| self.statement(reader, *second, redirects, place))
                    }
                }
            }
            ("pipeline", [earlier @ .., last]) => {
                let mut input = place.input.clone();
                for node in earlier {
                    let mut stage = place.clone();
                    (stage.input, stage.is_piped) = (input, true);
                    self.statement(reader, *node, &[], &mut stage);
                    input = mem::take(&mut reader.output);
                }
                let mut stage = place.clone();
                stage.input = input;
                self.statement(reader, *last, redirects, &mut stage);
            }
            (_, parts) => {
                let (own, parts): (Vec<_>, Vec<_>) = parts.iter().copied().partition(is_redirect);
                self.redirected(reader, node, parts, &[&own, redirects].concat(), place);
            }
        });
    }

    fn redirected<'t>(
        self,
        reader: &mut Reader,
        node: Node,
        parts: Vec<Node<'t>>,
        redirects: &[Node<'t>],
        place: &mut Place,
    ) {
        if redirects.is_empty() {
            return self.unredirected(reader, node, parts, Vec::new(), place);
        }
        // The rest of a line that starts a heredoc is inside the heredoc's node.
        let is_rest = |part: &Node| {
            matches!(part.kind(), "pipeline" | "list" | "command" | "redirected_statement")
        };
        let (rest, words): (Vec<_>, Vec<_>) =
            redirects.iter().copied().flat_map(children).partition(is_rest);
        words
            .into_iter()
            .filter(|word| !is_redirect(word))
            .for_each(|word| self.statement(reader, word, &[], place));
        let (outer, mut arguments) = ((place.input.clone(), place.is_piped), Vec::new());
        place.is_piped |= rest.iter().any(|part| part.kind() == "pipeline");
        redirects
            .iter()
            .for_each(|redirect| self.redirect(reader, *redirect, &mut arguments, place));
        self.unredirected(reader, node, parts, arguments, place);
        (place.input, place.is_piped) = (reader.output.clone(), outer.1);
        rest.into_iter().for_each(|part| self.statement(reader, part, &[], place));
        place.input = outer.0;
    }

    /// `more` are arguments that stand after a redirection.
    fn unredirected<'t>(
        self,
        reader: &mut Reader,
        node: Node,
        parts: Vec<Node<'t>>,
        more: Vec<Node<'t>>,
        place: &mut Place,
    ) {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "command" => return self.command(reader, node, parts, more, place),
            "command_substitution" => {
                let mut inner = place.clone();
                inner.is_piped = true;
                self.sequence(reader, &parts, &mut inner);
                let lines =
                    reader.lines_of(&reader.output.clone(), &inner).filter(|_| parts.len() == 1);
                let output = lines.map(|lines| Word::joined(&lines, "\n")).unwrap_or_default();
                place.substitutions.push((self.text(node).trim_start().to_owned(), output));
            }
            "subshell" | "process_substitution" => {
                self.sequence(reader, &parts, &mut place.clone())
            }
            "function_definition"
                if let (Some(name), Some(body)) = (field("name"), field("body")) =>
            {
                Rc::make_mut(&mut place.functions)
                    .insert(self.text(name).into(), self.text(body).to_owned());
            }
            "variable_assignment" => {
                self.sequence(reader, &parts, place);
                let (name, typed) = self.text(node).split_once('=').unwrap_or_default();
                let plain = name.split(['+', '[']).next().unwrap_or(name);
                let value = match field("value").filter(|value| value.kind() == "array") {
                    _ if plain != name => Word::default(),
                    Some(array) => Word::joined(&self.words(reader, &children(array), place), LIST),
                    None => words::value(typed, place),
                };
                place.assign(plain, value);
            }
            "expansion"
                if let Some((name, _)) =
                    self.text(node).trim_start_matches("${").split_once(":=") =>
            {
                self.sequence(reader, &parts, place);
                place.set(name, words::value(self.text(node), place));
            }
            "declaration_command" | "unset_command" => {
                self.sequence(reader, &parts, place);
                // As in `export $(cat .env)`.
                place.knows_all_variables &= parts
                    .iter()
                    .all(|part| part.kind().starts_with("variable_") || part.kind() == "word");
                for name in parts
                    .iter()
                    .filter(|part| part.kind() == "variable_name" && node.kind() == "unset_command")
                {
                    place.set(self.text(*name), Word::literal(""));
                }
            }
            "for_statement"
                if let (Some(name), Some(body)) = (field("variable"), field("body")) =>
            {
                let values: Vec<_> =
                    node.children_by_field_name("value", &mut node.walk()).collect();
                self.sequence(reader, &values, place);
                let words = if values.is_empty() {
                    words::expand("$@", place, &mut reader.globber)
                } else {
                    self.words(reader, &values, place)
                };
                self.repeat(reader, self.text(name), words, body, place);
            }
            "while_statement"
                if let (Some(condition), Some(body)) = (field("condition"), field("body"))
                    && let [.., "read", name] | [.., "read", "-r", name] =
                        self.text(condition).split_whitespace().collect::<Vec<_>>()[..]
                    && let Some(lines) = reader.lines_of(&place.input, place) =>
            {
                self.repeat(reader, name, lines, body, place);
            }
            "case_statement" if let Some(value) = field("value") => {
                self.case(reader, value, &parts, place)
            }
            "if_statement" | "elif_clause" => self.branches(reader, &parts, place),
            "test_command" => {
                self.sequence(reader, &parts, place);
                self.doubt_tested_variables(node, place);
            }
            _ => self.sequence(reader, &parts, place),
        }
        reader.output = Stream::Unknown;
    }

    fn command<'t>(
        self,
        reader: &mut Reader,
        node: Node,
        mut parts: Vec<Node<'t>>,
        more: Vec<Node<'t>>,
        place: &mut Place,
    ) {
        let assignments: Vec<_> =
            parts.extract_if(.., |part| part.kind() == "variable_assignment").collect();
        // An argument may hold a command.
        let known = place.substitutions.len();
        self.sequence(reader, &parts, place);
        let nodes = [parts, more].concat();
        let mut words = self.words(reader, &nodes[..nodes.len().min(1)], place);
        if words.first().is_none_or(|program| Reader::minds_arguments(program, place)) {
            words = self.words(reader, &nodes, place);
        }
        place.substitutions.truncate(known);
        if assignments.is_empty() {
            self.text(node).clone_into(&mut reader.typed);
            return reader.command(&words, place);
        }
        // These are only for the program, and its name comes first in what is shown of it. They may be passwords.
        let mut inner = place.clone();
        self.sequence(reader, &assignments, &mut inner);
        let start = nodes.first().map_or(node.end_byte(), Node::start_byte);
        self.0.get(start..node.end_byte()).unwrap_or_default().clone_into(&mut reader.typed);
        reader.command(&words, &mut inner);
    }

    fn sequence(self, reader: &mut Reader, statements: &[Node], place: &mut Place) {
        for &node in statements {
            let rest = self.0.get(node.end_byte()..).unwrap_or_default().trim_start();
            if rest.starts_with('&') && !rest.starts_with("&&") && !rest.starts_with("&>") {
                self.statement(reader, node, &[], &mut place.clone());
            } else {
                self.statement(reader, node, &[], place);
            }
        }
    }

    fn repeat(
        self,
        reader: &mut Reader,
        name: &str,
        values: Vec<Word>,
        body: Node,
        place: &mut Place,
    ) {
        for value in values {
            place.set(name, value);
            self.statement(reader, body, &[], place);
        }
    }

    /// A script that is told what to do takes only that branch.
    fn case(self, reader: &mut Reader, value: Node, parts: &[Node], place: &mut Place) {
        self.statement(reader, value, &[], place);
        let value = words::value(self.text(value), place);
        for item in parts.iter().filter(|part| part.kind() == "case_item") {
            let fits = |pattern: Node| {
                let pattern = words::value(self.text(pattern), place);
                let [pattern, value] = [&pattern, &value].map(|word| {
                    word.text()
                        .filter(|_| word.is_certain())
                        .map(|text| text.chars().collect::<Vec<_>>())
                });
                Some(glob::matches(&pattern?, &value?))
            };
            let verdicts: Vec<_> =
                item.children_by_field_name("value", &mut item.walk()).map(fits).collect();
            if verdicts.contains(&Some(true)) {
                return self.statement(reader, *item, &[], place);
            }
            if verdicts.contains(&None) {
                place.perhaps(|place| self.statement(reader, *item, &[], place));
            }
        }
    }

    /// `parts` are a condition, what follows if it holds, and the other clauses.
    fn branches(self, reader: &mut Reader, parts: &[Node], place: &mut Place) {
        let Some((&condition, rest)) = parts.split_first() else { return };
        let holds = self.comparison(condition, place);
        self.statement(reader, condition, &[], place);
        let first_clause = rest.iter().position(|part| part.kind().ends_with("_clause"));
        let (body, rest) = rest.split_at(first_clause.unwrap_or(rest.len()));
        match holds {
            Some(true) => return self.sequence(reader, body, place),
            Some(false) => {}
            None => place.perhaps(|place| self.sequence(reader, body, place)),
        }
        let outer = place.is_conditional;
        place.is_conditional |= holds.is_none() || rest.len() > 1;
        for clause in rest {
            let condition =
                children(*clause).first().copied().filter(|_| clause.kind() == "elif_clause");
            let holds = condition.and_then(|condition| self.comparison(condition, place));
            self.statement(reader, *clause, &[], place);
            if holds == Some(true) {
                break;
            }
        }
        place.is_conditional = outer;
    }

    /// The outcome of `[ a = b ]`, or of a variable that is `true` or `false`, if that is certain.
    fn comparison(self, node: Node, place: &Place) -> Option<bool> {
        if node.kind() == "command"
            && node.named_child_count() == 1
            && self.text(node).contains('$')
        {
            let flag = Some(words::value(self.text(node), place))
                .filter(|flag| flag.is_certain() && flag.is("true false"));
            return flag.map(|flag| flag.is("true"));
        }
        let ["[" | "[[", left, operator @ ("=" | "==" | "!="), right, "]" | "]]"] =
            self.text(node).split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let [left, right] = [left, right].map(|typed| {
            Some(words::value(typed, place))
                .filter(|word| word.is_certain() && !typed.contains('*'))
        });
        Some((left?.text() == right?.text()) != (operator == "!="))
    }

    /// A script that asks whether a variable is empty does not go on to use it so.
    fn doubt_tested_variables(self, test: Node, place: &mut Place) {
        for name in self.text(test).split('$').skip(1) {
            let name = name
                .trim_start_matches('{')
                .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
                .next();
            match name.filter(|name| place.variable(name).text() == Some(b"")) {
                Some(name) if name.starts_with(|letter: char| letter.is_ascii_digit()) => {
                    place.arguments = None
                }
                Some(name) => place.set(name, Word::default()),
                None => {}
            }
        }
    }

    /// Adds to `arguments` the words that the grammar takes for part of the redirection.
    fn redirect<'t>(
        self,
        reader: &mut Reader,
        node: Node<'t>,
        arguments: &mut Vec<Node<'t>>,
        place: &mut Place,
    ) {
        let field = |name| node.children_by_field_name(name, &mut node.walk()).collect::<Vec<_>>();
        arguments.extend(field("argument"));
        for inner in field("redirect") {
            self.redirect(reader, inner, arguments, place);
        }
        match (node.kind(), &children(node)[..]) {
            ("heredoc_redirect", parts) => {
                let body = parts.iter().find(|part| part.kind() == "heredoc_body");
                // The grammar takes a first line that begins with a backslash for more of the command.
                let missed = self
                    .text(node)
                    .split_once('\n')
                    .map(|(_, rest)| rest)
                    .filter(|rest| rest.starts_with('\\'));
                let whole = missed.and_then(|rest| Some(rest.rsplit_once('\n')?.0));
                place.input =
                    Stream::of(whole.or(body.map(|body| self.text(*body))).unwrap_or_default());
            }
            ("herestring_redirect", [word, rest @ ..]) => {
                place.input = Stream::Lines(vec![words::value(self.text(*word), place)]);
                arguments.extend(rest);
            }
            _ => {}
        }
        let destinations = field("destination");
        let Some(file) = spans(&destinations, self.0).into_iter().next() else { return };
        arguments.extend(destinations.iter().filter(|word| word.start_byte() >= file.end));

        let operator = node.children(&mut node.walk()).find(|child| !child.is_named());
        let typed = self.0.get(file).unwrap_or_default();
        let [file] =
            words::expand(typed, place, &mut reader.globber).try_into().unwrap_or_default();
        match operator.map(|operator| operator.kind()) {
            Some(">&") if typed.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => {}
            Some(">" | ">|" | "&>" | ">&") => reader.redirect(&file, place),
            Some(">>" | "&>>") => reader.append(&file, place),
            Some("<") => place.input = place.path(&file).map(Stream::File).unwrap_or_default(),
            _ => {}
        }
    }

    fn words(self, reader: &mut Reader, nodes: &[Node], place: &Place) -> Vec<Word> {
        let typed =
            spans(nodes, self.0).into_iter().map(|span| self.0.get(span).unwrap_or_default());
        typed.flat_map(|typed| words::expand(typed, place, &mut reader.globber)).collect()
    }
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn is_redirect(node: &Node) -> bool {
    node.kind().ends_with("_redirect")
}

/// The words that `nodes` spell. The grammar splits some, and half a path is another path.
fn spans(nodes: &[Node], source: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for span in nodes.iter().map(Node::byte_range) {
        match spans.last_mut() {
            Some(last) if matches!(source.get(last.end..span.start), Some("" | "\\\n")) => {
                last.end = span.end;
            }
            _ => spans.push(span),
        }
    }
    spans
}
