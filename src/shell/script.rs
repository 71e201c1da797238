//! Walking a script in the order in which a shell would run it. Every branch counts as taken.

use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::arguments::Arguments;
use super::effects::Invocation;
use super::glob::Globber;
use super::place::Place;
use super::programs::{Role, recognise};
use super::target::{Effect, Fate, Link, Target, Targets};
use super::word::{self, Word};

/// A longer script is not read.
const MAX_SIZE: usize = 1 << 20;
/// Of statements, wrappers and scripts within each other. Each `&&` is a level too.
const MAX_DEPTH: usize = 200;
/// What has been found by then is the answer.
const MAX_TIME: Duration = Duration::from_secs(3);

/// What `command` plainly deletes or writes when it starts in `folder`, which is absolute.
pub fn targets_of_command(command: &str, folder: &Path, home: Option<&Path>) -> Vec<Target> {
    read(command, folder, home).finish()
}

/// Whether `command` has git throw uncommitted work away, with no commit or stash before that.
pub fn discards_uncommitted_work(command: &str, folder: &Path) -> bool {
    command.contains("git") && read(command, folder, None).uncommitted == Some(Fate::Discarded)
}

fn read(command: &str, folder: &Path, home: Option<&Path>) -> Targets {
    let (targets, globber, depth) = Default::default();
    let mut reading = Reading { targets, globber, depth, deadline: Instant::now() + MAX_TIME };
    reading.script(command, &mut Place::new(folder, home));
    reading.targets
}

struct Reading {
    targets: Targets,
    globber: Globber,
    depth: usize,
    deadline: Instant,
}

impl Reading {
    /// A shell runs the lines before a mistake, and the grammar lacks some of what is valid. So
    /// whatever can be read of a script with errors counts.
    fn script(&mut self, source: &str, place: &mut Place) {
        if let Some(tree) = parse(source, self.deadline) {
            self.statement(tree.root_node(), &[], source, place);
        }
    }

    fn deeper(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth < MAX_DEPTH && Instant::now() < self.deadline {
            self.depth += 1;
            read(self);
            self.depth -= 1;
        }
    }

    /// The grammar hangs a redirection on the whole of `cd a && b >c`. It belongs to the last
    /// command, so `redirects` are handed down to that.
    fn statement(&mut self, node: Node, redirects: &[Node], source: &str, place: &mut Place) {
        self.deeper(|this| match (node.kind(), &children(node)[..]) {
            ("redirected_statement", [body, own @ ..]) if !is_redirect(body) => {
                this.statement(*body, &[own, redirects].concat(), source, place);
            }
            ("list" | "negated_command", [earlier @ .., last]) => {
                earlier.iter().for_each(|node| this.statement(*node, &[], source, place));
                this.statement(*last, redirects, source, place);
            }
            ("pipeline", [earlier @ .., last]) => {
                earlier.iter().for_each(|it| this.statement(*it, &[], source, &mut place.clone()));
                this.statement(*last, redirects, source, &mut place.clone());
            }
            (_, parts) => {
                let (own, parts): (Vec<_>, Vec<_>) = parts.iter().copied().partition(is_redirect);
                let redirects = [&own, redirects].concat();
                let mut arguments = Vec::new();
                for redirect in &redirects {
                    this.redirect(*redirect, &mut arguments, source, place);
                }
                this.unredirected(node, parts, arguments, source, place);
                // The rest of a line that starts a heredoc is inside the heredoc's node.
                for part in redirects.into_iter().flat_map(children) {
                    this.statement(part, &[], source, place);
                }
            }
        });
    }

    /// `more` are arguments that stand after a redirection.
    fn unredirected<'t>(
        &mut self,
        node: Node,
        mut parts: Vec<Node<'t>>,
        more: Vec<Node<'t>>,
        source: &str,
        place: &mut Place,
    ) {
        match node.kind() {
            "command" => {
                // An argument may hold a command. An assignment here is only for the program.
                for part in &parts {
                    self.statement(*part, &[], source, &mut place.clone());
                }
                let is_assignment = |part: &mut Node| part.kind() == "variable_assignment";
                let assignments: Vec<_> = parts.extract_if(.., is_assignment).collect();
                let words = self.words(&[parts, more].concat(), source, place);
                match assignments.into_iter().rfind(|it| assigned(*it, source).is_some()) {
                    Some(assignment) => {
                        let mut place = place.clone();
                        assign(assignment, source, &mut place);
                        self.command(&words, &mut place);
                    }
                    None => self.command(&words, place),
                }
            }
            "subshell"
            | "command_substitution"
            | "process_substitution"
            | "function_definition" => {
                self.sequence(&parts, source, &mut place.clone());
            }
            _ => {
                self.sequence(&parts, source, place);
                assign(node, source, place);
            }
        }
    }

    fn sequence(&mut self, statements: &[Node], source: &str, place: &mut Place) {
        for &node in statements {
            let rest = source.get(node.end_byte()..).unwrap_or_default().trim_start();
            if rest.starts_with('&') && !rest.starts_with("&&") {
                self.statement(node, &[], source, &mut place.clone());
            } else {
                self.statement(node, &[], source, place);
            }
        }
    }

    /// Adds to `arguments` the words that the grammar takes for part of the redirection.
    fn redirect<'t>(
        &mut self,
        node: Node<'t>,
        arguments: &mut Vec<Node<'t>>,
        source: &str,
        place: &Place,
    ) {
        let field = |name| node.children_by_field_name(name, &mut node.walk()).collect::<Vec<_>>();
        arguments.extend(field("argument"));
        for inner in field("redirect") {
            self.redirect(inner, arguments, source, place);
        }
        let destinations = field("destination");
        let Some(file) = spans(&destinations, source).into_iter().next() else { return };
        arguments.extend(destinations.iter().filter(|word| word.start_byte() >= file.end));

        let operator = node.children(&mut node.walk()).find(|child| !child.is_named());
        let is_descriptor = |text: &str| text.bytes().all(|it| it.is_ascii_digit() || it == b'-');
        let typed = source.get(file).unwrap_or_default();
        let writes = match operator.map(|operator| operator.kind()) {
            Some(">&") => !is_descriptor(typed),
            operator => matches!(operator, Some(">" | ">>" | ">|" | "&>" | "&>>")),
        };
        if writes
            && let [word] = &word::expand(typed, place, &mut self.globber)[..]
            && let Some(file) = word.path(place)
        {
            self.targets.add_file(&file, Link::Follows, Effect::Write);
        }
    }

    /// Only the arguments of a known program are expanded, because a glob reads the disk.
    fn words(&mut self, nodes: &[Node], source: &str, place: &Place) -> Vec<Word> {
        let mut words = Vec::new();
        for (at, span) in spans(nodes, source).into_iter().enumerate() {
            if at == 1 && recognise(&words).is_none() || Instant::now() >= self.deadline {
                return Vec::new();
            }
            let typed = source.get(span).unwrap_or_default();
            words.extend(word::expand(typed, place, &mut self.globber));
        }
        words
    }

    fn command(&mut self, words: &[Word], place: &mut Place) {
        let Some((role, arguments)) = recognise(words) else { return };
        let first = arguments.operands.first();
        match role {
            Role::Changes(effects) => effects(&Invocation { arguments, place }, &mut self.targets),
            Role::Wraps { inquires, .. } if arguments.has(inquires) => {}
            Role::Wraps { skips, chdir, .. } => self.wrapped(&arguments, skips, chdir, place),
            Role::Shell => {
                if let Some(script) = first.and_then(Word::text).filter(|_| arguments.has("-c")) {
                    self.script(&script.to_str_lossy(), &mut place.clone());
                }
            }
            Role::Eval => {
                if let Some(words) = words[1..].iter().map(Word::text).collect::<Option<Vec<_>>>() {
                    self.script(&words.join(&b' ').to_str_lossy(), place);
                }
            }
            Role::Cd => place.enter(match first {
                None => place.home.clone(),
                Some(folder) if folder.is("-") => place.previous.clone(),
                Some(folder) => folder.path(place),
            }),
            Role::Pushd => {
                place.pushed = place.folder.clone();
                place.enter(first.and_then(|folder| folder.path(place)));
            }
            Role::Popd => {
                let folder = place.pushed.take();
                place.enter(folder);
            }
        }
    }

    fn wrapped(&mut self, arguments: &Arguments, skips: usize, chdir: &str, place: &mut Place) {
        let operands = arguments.operands.get(skips..).unwrap_or_default();
        let is_assignment = |word: &&Word| word.text().is_some_and(|text| text.contains(&b'='));
        let (assignments, words) =
            operands.split_at(operands.iter().take_while(is_assignment).count());
        let home = assignments.iter().rev().find_map(|word| word.after("HOME="));
        let folder = arguments.values(chdir).last();
        // `command cd` moves the shell itself.
        if home.is_none() && folder.is_none() {
            return self.deeper(|this| this.command(words, place));
        }
        let mut inner = place.clone();
        inner.home = home.map_or(inner.home, |home| home.path(place));
        inner.folder = folder.map_or(inner.folder, |folder| folder.path(place));
        self.deeper(|this| this.command(words, &mut inner));
    }
}

fn parse(source: &str, deadline: Instant) -> Option<Tree> {
    if source.len() > MAX_SIZE {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut progress = |_: &_| {
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options))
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

/// What `node` assigns to `HOME`, as it was typed.
fn assigned<'s>(node: Node, source: &'s str) -> Option<&'s str> {
    let typed = source.get(node.byte_range()).filter(|_| node.kind() == "variable_assignment")?;
    typed.strip_prefix("HOME=")
}

/// A script that gives itself a scratch home, and then removes `$HOME`, does no harm.
fn assign(node: Node, source: &str, place: &mut Place) {
    if let Some(typed) = assigned(node, source) {
        place.home = word::assigned_path(typed, place);
    }
}
