//! Outlines of source code, through tree-sitter.

use std::any::Any;
use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::Instant;

use tree_sitter::{
    Node, ParseOptions, Parser, Query, QueryCursor, QueryCursorOptions, StreamingIterator,
};

use super::fallback::Fallback;
use super::neighbours::Neighbours;
use super::outline::Definition;
use crate::disk::RelPath;
use crate::sys;

const MAX_DEPTH: u32 = 200;

pub struct Language {
    pub grammar: fn() -> tree_sitter::Language,
    /// Captures each definition as `@definition.KIND` with its `@name` and, if it has a body or a
    /// value, its `@body`. Other captures are for `rules`. Of two patterns for one name, the first wins.
    /// A paragraph that starts with `; needs WORD` is left out for files that lack the word.
    pub query: &'static str,
    /// Fills in what is particular to the language; `None` leaves the definition out. It gets one
    /// that is public if its parent is, and has its qualified name, signature and body.
    pub rules: fn(&Found, Definition) -> Option<Definition>,
    /// Takes out what the grammar cannot parse and no outline needs.
    pub prepare: fn(&str) -> Cow<str>,
    /// Of a file's public top-level names, those that its place in the project keeps from users.
    pub hidden: for<'a> fn(&RelPath, Names<'a>, Neighbours, Instant) -> Names<'a>,
}

pub type Names<'a> = HashSet<&'a str>;

/// One match of a language's query.
pub struct Found<'a> {
    pub node: Node<'a>,
    /// Its own name, not qualified.
    pub name: &'a str,
    pub parent: Option<&'a Definition>,
    pub path: &'a RelPath,
    pub source: &'a str,
    pub root: Node<'a>,
    captures: &'a [(&'a str, Node<'a>)],
    of_file: &'a OnceCell<Box<dyn Any>>,
}

impl<'a> Found<'a> {
    pub fn capture(&self, name: &str) -> Option<Node<'a>> {
        capture(self.captures, name)
    }

    /// What a language needs to know of the whole file. To gather it for each definition would
    /// take quadratic time.
    pub fn of_file<T: 'static>(&self, gather: fn(&Self) -> T) -> Option<&'a T> {
        self.of_file.get_or_init(|| Box::new(gather(self))).downcast_ref()
    }

    pub fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    /// `node` on one line, the same however it is laid out or commented.
    pub fn normalised(&self, node: Node) -> String {
        one_line(&tokens(node, self.source, |_| false))
    }

    /// The same, less the nodes that `skip` picks.
    pub fn without(&self, node: Node, skip: impl Fn(Node) -> bool) -> String {
        one_line(&tokens(node, self.source, skip))
    }

    /// The same for one of `node`'s fields; empty if it has none.
    pub fn field(&self, node: Node, field: &str) -> String {
        node.child_by_field_name(field).map(|it| self.normalised(it)).unwrap_or_default()
    }
}

/// `node`'s named children, less comments.
pub fn children<'a>(node: Node<'a>) -> Vec<Node<'a>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

struct Match<'a> {
    node: Node<'a>,
    name: Node<'a>,
    kind: &'a str,
    pattern: usize,
    captures: Vec<(&'a str, Node<'a>)>,
}

impl Language {
    pub const fn new(
        grammar: fn() -> tree_sitter::Language,
        query: &'static str,
        rules: fn(&Found, Definition) -> Option<Definition>,
    ) -> Self {
        Self { grammar, query, rules, prepare: |it| it.into(), hidden: |_, _, _, _| Names::new() }
    }

    /// Both sides at once, because compiling the query can cost more than parsing.
    pub fn outlines(
        &self,
        path: &RelPath,
        sources: [&str; 2],
        deadline: Instant,
    ) -> Result<[Vec<Definition>; 2], Fallback> {
        sys::expect_many_allocations();
        let (grammar, query) = ((self.grammar)(), OnceLock::new());
        let compile =
            || query.get_or_init(|| Query::new(&grammar, &self.query_for(sources)).ok()).as_ref();
        let outline = |source| {
            let source = &*(self.prepare)(source);
            let tree = parse(&grammar, source, deadline)?;
            let query = compile().ok_or(Fallback::Unsupported)?;
            let root = tree.root_node();
            Ok(self.outline(path, &matches(query, root, source, deadline)?, root, source))
        };
        let [old, new] = std::thread::scope(|scope| {
            let sides = sources.map(|source| scope.spawn(move || outline(source)));
            compile();
            sides.map(|side| side.join().unwrap_or(Err(Fallback::Unparsed)))
        });
        Ok([old?, new?])
    }

    fn query_for(&self, sources: [&str; 2]) -> String {
        let can_match = |paragraph: &&str| {
            let needed = paragraph.strip_prefix("; needs ").and_then(|rest| rest.lines().next());
            needed.is_none_or(|word| sources.iter().any(|source| source.contains(word)))
        };
        self.query.split_inclusive("\n\n").filter(can_match).collect()
    }

    fn outline(
        &self,
        path: &RelPath,
        matches: &[Match],
        root: Node,
        source: &str,
    ) -> Vec<Definition> {
        let of_file = &OnceCell::new();
        let listed: HashSet<usize> = matches.iter().map(|it| it.node.id()).collect();
        let mut definitions: Vec<Definition> = Vec::new();
        // The definitions around the current one; with no index, one whose inside is not listed.
        let mut around: Vec<(Node, Option<usize>)> = Vec::new();
        for Match { node, name, kind, captures, .. } in matches {
            around.retain(|(outer, _)| outer.end_byte() >= node.end_byte() && outer != node);
            let parent = match around.last() {
                Some((_, None)) => continue,
                outer => outer.and_then(|(_, at)| definitions.get((*at)?)),
            };
            let (name, body) = (&source[name.byte_range()], capture(captures, "body"));
            let is_callable = matches!(*kind, "function" | "method");
            let is_listed = |inner: Node| !is_callable && listed.contains(&inner.id());
            let plain = Definition {
                name: parent.map_or(name.to_owned(), |parent| format!("{}.{name}", parent.name)),
                kind: (*kind).to_owned(),
                is_public: parent.is_none_or(|parent| parent.is_public),
                signature: one_line(&tokens(*node, source, |it| Some(it) == body)),
                body: body.map(|body| fingerprint(body, source, is_listed)),
                ..Definition::default()
            };
            let found = Found { node: *node, name, parent, path, source, root, captures, of_file };
            let definition = (self.rules)(&found, plain);
            around
                .push((*node, (definition.is_some() && !is_callable).then_some(definitions.len())));
            definitions.extend(definition);
        }
        hide_members_of_private_types(&mut definitions);
        merge_declarations(&mut definitions);
        definitions
    }
}

/// A member can be written outside its type, before it or after, as in Rust's `impl`.
fn hide_members_of_private_types(definitions: &mut [Definition]) {
    let types = definitions.iter().filter(|it| it.kind == "type" && !it.is_public);
    let mut private: HashSet<String> = types.map(|it| it.name.clone()).collect();
    for public in definitions.iter().filter(|it| it.is_public) {
        private.remove(&public.name);
    }
    for Definition { name, is_public, .. } in definitions {
        *is_public &= !name.match_indices('.').any(|(end, _)| private.contains(&name[..end]));
    }
}

/// A `declaration`, such as a C prototype, is listed only if the file lacks what it declares.
/// If it is private, so is that.
fn merge_declarations(definitions: &mut Vec<Definition>) {
    let mut declarations: Vec<_> =
        definitions.extract_if(.., |it| it.kind == "declaration").collect();
    let private: HashSet<_> =
        declarations.iter().filter(|it| !it.is_public).map(|it| &it.name).collect();
    definitions.iter_mut().for_each(|it| it.is_public &= !private.contains(&it.name));
    let defined: HashSet<_> =
        definitions.iter().map(|it| (&it.name, it.parameters.is_some())).collect();
    declarations.retain(|it| !defined.contains(&(&it.name, it.parameters.is_some())));
    definitions.append(&mut declarations);
}

fn until(deadline: Instant) -> ControlFlow<()> {
    if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

/// A tree with an error in it is refused whole: what it seems to lack may only be unparsed.
pub fn parse(
    grammar: &tree_sitter::Language,
    source: &str,
    deadline: Instant,
) -> Result<tree_sitter::Tree, Fallback> {
    let mut parser = Parser::new();
    parser.set_language(grammar).map_err(|_| Fallback::Unsupported)?;
    let mut progress = |_: &_| until(deadline);
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    let tree =
        parser.parse_with_options(&mut read, None, Some(options)).ok_or(Fallback::TooComplex)?;
    if tree.root_node().has_error() {
        return Err(Fallback::Unparsed);
    }
    if is_too_deep(tree.root_node()) { Err(Fallback::TooComplex) } else { Ok(tree) }
}

fn is_too_deep(root: Node) -> bool {
    let mut pending = vec![(root, 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return true;
        }
        // A subtree is no deeper than it has nodes, which rules out nearly all of them.
        let may_be = |child: &Node| child.descendant_count() > (MAX_DEPTH - depth) as usize;
        pending.extend(node.children(&mut node.walk()).filter(may_be).map(|it| (it, depth + 1)));
    }
    false
}

/// Outer definitions come before those inside them.
fn matches<'a>(
    query: &'a Query,
    root: Node<'a>,
    source: &str,
    deadline: Instant,
) -> Result<Vec<Match<'a>>, Fallback> {
    let (mut cursor, mut all) = (QueryCursor::new(), Vec::new());
    let mut progress = |_: &_| until(deadline);
    let options = QueryCursorOptions::new().progress_callback(&mut progress);
    let mut found = cursor.matches_with_options(query, root, source.as_bytes(), options);
    while let Some(one) = found.next() {
        let captures =
            one.captures().iter().map(|it| (query.capture_names()[it.index as usize], it.node));
        let captures: Vec<_> = captures.collect();
        let whole = captures
            .iter()
            .find_map(|&(name, node)| Some((name.strip_prefix("definition.")?, node)));
        if let (Some((kind, node)), Some(name)) = (whole, capture(&captures, "name")) {
            all.push(Match { node, name, kind, pattern: one.pattern_index, captures });
        }
    }
    if until(deadline).is_break() {
        return Err(Fallback::TooComplex);
    }
    all.sort_by_key(|it| it.pattern);
    let mut names = HashSet::new();
    all.retain(|it| names.insert(it.name.id()));
    all.sort_by_key(|it| {
        (it.node.start_byte(), std::cmp::Reverse(it.node.end_byte()), it.name.start_byte())
    });
    Ok(all)
}

fn capture<'a>(captures: &[(&str, Node<'a>)], name: &str) -> Option<Node<'a>> {
    captures.iter().find(|capture| capture.0 == name).map(|capture| capture.1)
}

/// Calls `visit` for each token of `top` and its depth, less comments and what `skip` picks.
fn walk<'s>(
    top: Node,
    source: &'s str,
    skip: impl Fn(Node) -> bool,
    mut visit: impl FnMut(&'s str, u32),
) {
    let (mut cursor, mut depth) = (top.walk(), 0);
    loop {
        let node = cursor.node();
        if !node.is_extra() && !skip(node) {
            // The text of a string is not all in its children.
            if !node.kind().contains("string") && cursor.goto_first_child() {
                depth += 1;
                continue;
            }
            visit(&source[node.byte_range()], depth);
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            depth -= 1;
        }
    }
}

fn tokens<'s>(top: Node, source: &'s str, skip: impl Fn(Node) -> bool) -> Vec<&'s str> {
    let mut tokens: Vec<&str> = Vec::new();
    walk(top, source, skip, |token, _| {
        if matches!(token, ")" | "]" | "}" | ">") {
            tokens.pop_if(|last| *last == ",");
        }
        tokens.extend(Some(token.trim()).filter(|token| !token.is_empty()));
    });
    while tokens.pop_if(|last| matches!(*last, ":" | "=" | ";" | ",")).is_some() {}
    tokens
}

fn one_line(tokens: &[&str]) -> String {
    let mut line = String::new();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    for (at, token) in tokens.iter().enumerate() {
        let before = at.checked_sub(1).map_or("", |at| tokens[at]);
        let is_spaced = |token: &str| matches!(token, "->" | "=>" | "|");
        let ends_word = before.ends_with(|c| is_word(c) || ")]>".contains(c));
        let gap = matches!(before, "," | ":")
            || is_spaced(before)
            || is_spaced(token)
            || ends_word && token.starts_with(is_word);
        line.extend(gap.then_some(' '));
        line.push_str(token);
    }
    line
}

/// Depth counts, because in some languages indentation is all that says where a block ends.
fn fingerprint(body: Node, source: &str, skip: impl Fn(Node) -> bool) -> blake3::Hash {
    let mut bytes = Vec::new();
    walk(body, source, skip, |token, depth| {
        if !matches!(token.trim(), "," | ";" | "") {
            bytes.extend(token.bytes().chain([0xff, depth as u8]));
        }
    });
    blake3::hash(&bytes)
}
