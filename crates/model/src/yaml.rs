//! YAML as a tree that knows its lines, and in which a scalar stays the text that was typed.
//!
//! Test files and specs are both read through it.

use std::collections::{HashMap, HashSet};

use alloy_host_diagnostic::text::is_odd_space;
use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, Span, Tag};

const MAX_DEPTH: usize = 64;
/// Aliases of aliases can ask for any amount of memory.
const MAX_SIZE: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Node {
    /// Counts from 1.
    pub line: usize,
    /// Counts characters from 0.
    pub column: usize,
    pub kind: Kind,
    /// Such as `vault`, for `!vault`. Those that only name a type, as `!!str` does, are left out.
    pub tag: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// It is spelled if the file has `null`, `~` or an anchor there, and not just nothing.
    Null {
        is_spelled: bool,
    },
    Text {
        text: String,
        is_plain: bool,
    },
    List(Vec<Node>),
    /// With what `<<` brings in. A key may be there twice.
    Map(Vec<(Node, Node)>),
}

/// Why a text can't be read. It quotes nothing, since a value may be a secret.
#[derive(Debug)]
pub struct Fault {
    pub cause: Cause,
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Cause {
    Syntax(String),
    OddSpace(char),
    TooDeep,
    TooLarge,
    AliasInItself,
    BadMerge,
    SecondDocument,
}

impl Cause {
    pub fn words(&self) -> String {
        match self {
            Self::Syntax(words) => words.clone(),
            Self::OddSpace(space) => format!(
                "a no-break or other special space (U+{:04X}) stands for a plain one",
                u32::from(*space)
            ),
            Self::TooDeep => format!("it nests over {MAX_DEPTH} deep"),
            Self::TooLarge => "with its aliases written out, it is over 64 MB".into(),
            Self::AliasInItself => "an alias stands within its own anchor".into(),
            Self::BadMerge => "`<<` takes a table, or a list of tables".into(),
            Self::SecondDocument => "it holds a second document".into(),
        }
    }

    pub fn help(&self) -> Option<&'static str> {
        Some(match self {
            Self::Syntax(_) => return None,
            Self::OddSpace(_) => "replace it with a plain space; if it is meant, quote the value",
            Self::TooDeep => "close its brackets, or indent less",
            Self::TooLarge => "use fewer aliases within what is itself an alias",
            Self::AliasInItself => "write the value out",
            Self::BadMerge => "write it as `<<: *name`",
            Self::SecondDocument => "remove the `---` before it, or move it to a file of its own",
        })
    }
}

impl Node {
    fn at(span: Span, kind: Kind, tag: Option<&Tag>) -> Self {
        let names_type = |tag: &&Tag| {
            tag.is_yaml_core_schema()
                && ["str", "int", "float", "bool", "null", "seq", "map"].contains(&&*tag.suffix)
        };
        let tag = tag.filter(|tag| !names_type(tag)).map(|tag| tag.suffix.as_str().into());
        Self { line: span.start.line(), column: span.start.col(), kind, tag }
    }

    fn fault(&self, cause: Cause) -> Fault {
        Fault { cause, line: self.line, column: self.column }
    }

    /// Its text, if it is a scalar that has one.
    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text { text, .. } => Some(text),
            _ => None,
        }
    }

    fn depth(&self) -> usize {
        let deepest = match &self.kind {
            Kind::List(items) => items.iter().map(Self::depth).max(),
            Kind::Map(pairs) => {
                pairs.iter().map(|(key, value)| key.depth().max(value.depth())).max()
            }
            Kind::Null { .. } | Kind::Text { .. } => return 0,
        };
        1 + deepest.unwrap_or_default()
    }
}

/// The one document of a text. That of an empty text is null.
pub fn parse(text: &str) -> Result<Node, Fault> {
    let mut tree = Tree::default();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| syntax_fault(text, &error))?;
        tree.add(event, span).map_err(|fault| match fault.cause {
            Cause::OddSpace(_) => odd_space(text, fault.line).unwrap_or(fault),
            _ => fault,
        })?;
    }
    let mut documents =
        tree.documents.into_iter().filter(|node| !matches!(node.kind, Kind::Null { .. }));
    let empty = Node { line: 1, column: 0, kind: Kind::Null { is_spelled: false }, tag: None };
    match (documents.next(), documents.next()) {
        (_, Some(second)) => Err(second.fault(Cause::SecondDocument)),
        (first, None) => Ok(first.unwrap_or(empty)),
    }
}

#[derive(Default)]
struct Tree {
    open: Vec<Open>,
    documents: Vec<Node>,
    /// Each with its size.
    anchors: HashMap<usize, (Node, usize)>,
    /// In bytes, with every alias written out.
    size: usize,
}

/// A list or a map whose end has not come yet.
struct Open {
    node: Node,
    anchor: usize,
    size_before: usize,
    parts: Vec<Node>,
}

impl Tree {
    fn add(&mut self, event: Event, span: Span) -> Result<(), Fault> {
        let fault = |cause| Fault { cause, line: span.start.line(), column: span.start.col() };
        let size_before = self.size;
        self.size += size_of::<Node>();
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                if style == ScalarStyle::Plain
                    && let Some(space) = misplaced_space(&text)
                {
                    return Err(fault(Cause::OddSpace(space)));
                }
                self.size += text.len();
                let is_text = tag.as_ref().is_some_and(|tag| tag.suffix == "str");
                let kind = match (style == ScalarStyle::Plain && !is_text, &*text) {
                    (true, "" | "~" | "null" | "Null" | "NULL") => {
                        Kind::Null { is_spelled: !text.is_empty() || anchor > 0 }
                    }
                    (is_plain, _) => Kind::Text { text: text.into_owned(), is_plain },
                };
                self.close(Node::at(span, kind, tag.as_deref()), anchor, size_before)
            }
            Event::Alias(anchor) => {
                let (node, size) = self.anchors.get(&anchor).ok_or(fault(Cause::AliasInItself))?;
                self.size += size;
                if self.open.len() + node.depth() > MAX_DEPTH {
                    return Err(fault(Cause::TooDeep));
                }
                let (line, column) = (span.start.line(), span.start.col());
                self.close(Node { line, column, ..node.clone() }, 0, size_before)
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if self.open.len() >= MAX_DEPTH => {
                Err(fault(Cause::TooDeep))
            }
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                let node = Node::at(span, Kind::List(Vec::new()), tag.as_deref());
                self.open.push(Open { node, anchor, size_before, parts: Vec::new() });
                Ok(())
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { node, anchor, size_before, parts }) = self.open.pop() else {
                    return Ok(());
                };
                let kind =
                    if event == Event::SequenceEnd { Kind::List(parts) } else { map(parts)? };
                self.close(Node { kind, ..node }, anchor, size_before)
            }
            _ => Ok(()),
        }
    }

    fn close(&mut self, node: Node, anchor: usize, size_before: usize) -> Result<(), Fault> {
        if self.size > MAX_SIZE {
            return Err(node.fault(Cause::TooLarge));
        }
        if anchor > 0 {
            self.anchors.insert(anchor, (node.clone(), self.size - size_before));
        }
        self.open.last_mut().map_or(&mut self.documents, |open| &mut open.parts).push(node);
        Ok(())
    }
}

/// A map's own keys win over those of `<<`, and of those the first.
fn map(parts: Vec<Node>) -> Result<Kind, Fault> {
    let (mut parts, mut pairs, mut merged) = (parts.into_iter(), Vec::new(), Vec::new());
    while let Some((key, value)) = parts.next().zip(parts.next()) {
        match (&key.kind, value) {
            (Kind::Text { text, is_plain: true }, value) if text == "<<" => match value.kind {
                Kind::List(tables) => merged.extend(tables),
                _ => merged.push(value),
            },
            (_, value) => pairs.push((key, value)),
        }
    }
    let name = |key: &Node| key.as_str().map(str::to_owned);
    let mut names: HashSet<_> = pairs.iter().map(|(key, _)| name(key)).collect();
    for table in merged {
        let Kind::Map(more) = table.kind else { return Err(table.fault(Cause::BadMerge)) };
        pairs.extend(more.into_iter().filter(|(key, _)| names.insert(name(key))));
    }
    Ok(Kind::Map(pairs))
}

/// A special space in a place where a plain one would have been YAML's, and no part of the value.
fn misplaced_space(text: &str) -> Option<char> {
    let is_misplaced = |(at, space): &(usize, &str)| {
        let (before, after) = (&text[..*at], &text[at + space.len()..]);
        matches!(before, "" | "-")
            || before.ends_with(':')
            || matches!(after.get(..1), Some("#"))
            || after.is_empty()
    };
    text.match_indices(is_odd_space).find(is_misplaced)?.1.chars().next()
}

/// The first special space from this line on that indents, ends a line, or follows `:` or `-`.
fn odd_space(text: &str, from: usize) -> Option<Fault> {
    let mut lines = (1..).zip(text.lines()).skip(from.saturating_sub(1));
    lines.find_map(|(line, text)| {
        let space = misplaced_space(text.trim_matches(' '))?;
        let column = text.chars().position(|it| it == space)?;
        Some(Fault { cause: Cause::OddSpace(space), line, column })
    })
}

fn syntax_fault(text: &str, error: &ScanError) -> Fault {
    let at = error.marker();
    let parses = |text: String| Parser::new_from_str(&text).all(|event| event.is_ok());
    if let Some(fault) = odd_space(text, 1)
        && parses(text.replace(is_odd_space, " "))
    {
        return fault;
    }
    // The scanner reads ahead, and gives up on 255 open brackets before it has reported any.
    let open = text.chars().take(at.index() + 1).fold(0_usize, |open, next| match next {
        '[' | '{' => open + 1,
        ']' | '}' => open.saturating_sub(1),
        _ => open,
    });
    let is_at_bracket = matches!(text.chars().nth(at.index()), Some('[' | '{'));
    let cause = if is_at_bracket && open > MAX_DEPTH {
        Cause::TooDeep
    } else {
        Cause::Syntax(error.info().to_owned())
    };
    Fault { cause, line: at.line(), column: at.col() }
}
