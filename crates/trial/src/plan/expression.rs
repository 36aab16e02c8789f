//! Writes blocks and expressions out again, so that they stand alone in one flat config.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::flow::{Node, Resolved, Role};
use alloy_host_model::{Attribute, Block, Reference, Target};
use alloy_host_syntax::{Lines, Location, quote};

use super::{Entrance, Place, Question, Support};
use crate::config::Staged;
use crate::item::Labels;
use crate::{Config, Result, code};

/// Arguments that use each other twice can ask for any amount of text.
const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 64;

pub struct Writer<'a> {
    entrance: &'a Entrance,
    staged: Option<&'a Staged>,
    /// Each comes after those that it reads.
    pub support: Vec<Support>,
    /// The name and the label in `support` of each component that has been written.
    support_ids: BTreeMap<u32, String>,
    pub env_reads: BTreeSet<String>,
    pub questions: Vec<String>,
    pub env_keys: BTreeSet<String>,
    /// The discovery components and exporters that `target` has stood in for.
    pub replaced_by_target: BTreeSet<String>,
    /// Discovery components and exporters are run, and `target` stands in for none.
    pub runs_discovery: bool,
    /// An expression so far has read a `local.file_match`.
    pub has_file_match: bool,
    written: usize,
    depth: usize,
}

impl<'a> Writer<'a> {
    pub fn new(config: &'a Config, entrance: &'a Entrance) -> Self {
        Self {
            entrance,
            staged: config.staged.as_ref(),
            support: Vec::new(),
            support_ids: BTreeMap::new(),
            env_reads: BTreeSet::new(),
            questions: Vec::new(),
            env_keys: BTreeSet::new(),
            replaced_by_target: BTreeSet::new(),
            runs_discovery: false,
            has_file_match: false,
            written: 0,
            depth: 0,
        }
    }

    /// The first `listener` block that has the address or protocol of `--target`, or else the first.
    pub fn listener<'n>(&self, source: Node<'n>) -> Option<Block<'n>> {
        let fits = |listener: &Block| {
            ["address", "protocol"].into_iter().all(|name| {
                self.entrance.target.get(name).is_none_or(|it| listener.text(name) == Some(it))
            })
        };
        source.blocks("listener").find(fits).or(source.block("listener"))
    }

    pub fn ask(&mut self, list_of_label_sets: String) -> Question {
        self.questions.push(list_of_label_sets);
        self.questions.len() - 1
    }

    /// Asks for the value of an attribute that is a map, if it is written.
    pub fn ask_map(&mut self, node: Node, block: Block, name: &str) -> Result<Option<Question>> {
        let map = block.attribute(name).map(|map| self.expression(node, map)).transpose()?;
        Ok(map.map(|map| self.ask(format!("[coalesce({map}, {{}})]"))))
    }

    /// What stands between a block's braces, less the attributes and blocks named in `without`.
    pub fn body(&mut self, node: Node, block: Block, without: &[&str]) -> Result<String> {
        let mut text = self.attributes(node, block, without)?;
        for child in block.children().filter(|child| !without.contains(&child.name())) {
            let label = if child.label().is_empty() { String::new() } else { quote(child.label()) };
            text += &format!("{} {label} {{\n{}}}\n", child.name(), self.body(node, child, &[])?);
        }
        Ok(text)
    }

    pub fn attributes(&mut self, node: Node, block: Block, without: &[&str]) -> Result<String> {
        let kept = block.attributes().filter(|attribute| !without.contains(&attribute.name()));
        kept.map(|it| Ok(format!("{} = {}\n", it.name(), self.expression(node, it)?))).collect()
    }

    pub fn expression(&mut self, node: Node, attribute: Attribute) -> Result<String> {
        let config = node.graph.config;
        let whole = attribute.span().with(attribute.syntax().value.span);
        let source = config.text(whole);
        self.written += source.len() + 16;
        if self.depth > MAX_DEPTH || self.written > MAX_BYTES {
            let message = "this value refers to itself, or to more than 16 MB of text";
            return Err(place(node, whole).mark(Diagnostic::error(code::CANNOT_FOLLOW, message)));
        }
        let within = |at: Location| at.file == whole.file && whole.span.contains(at.span.start);
        for read in config.env_reads().iter().filter(|read| within(read.at)) {
            self.env_reads.insert(read.key.clone());
            if !read.has_fallback {
                self.env_keys.insert(read.key.clone());
            }
        }

        let mut references = attribute.references().to_vec();
        references.sort_by_key(|reference| reference.path.span.start);
        let (mut text, mut copied) = (String::new(), 0);
        for reference in references {
            self.depth += 1;
            let replacement = self.reference(node, reference);
            self.depth -= 1;
            let Some((end, replacement)) = replacement? else { continue };
            let start = (reference.path.span.start - whole.span.start) as usize;
            text += source.get(copied..start).unwrap_or_default();
            text += &replacement;
            copied = (end - whole.span.start) as usize;
        }
        Ok(text + source.get(copied..).unwrap_or_default())
    }

    /// The text to put in a reference's place, and the offset up to which it replaces it.
    fn reference(&mut self, node: Node, reference: Reference) -> Result<Option<(u32, String)>> {
        let (name, end) = (reference.path.as_str(), reference.path.span.end);
        let unknown = || {
            let message =
                format!("the value of `{name}` is not known without running all of the config");
            let help = "see `alloy-host lint`, or try a component further down the pipeline";
            place(node, reference.at)
                .mark(Diagnostic::error(code::CANNOT_FOLLOW, message).help(help))
        };
        match reference.target {
            Target::Variable if name == "module_path" => {
                let file = node.graph.config.files()[reference.at.file as usize].name;
                let file = std::path::absolute(file).unwrap_or_else(|_| file.into());
                let directory = file.parent().unwrap_or(Path::new("."));
                Ok(Some((end, quote(&directory.to_string_lossy()))))
            }
            Target::Function(_) if name == "constants.hostname" => Ok(Some((end, self.hostname()))),
            Target::Variable if is_loop_variable(node, name) => Err(unknown()),
            Target::Variable | Target::Function(_) => Ok(None),
            Target::Unresolved | Target::Component { export: None, .. } => Err(unknown()),
            Target::Component { id, export: Some(export) } => {
                let text = match node.resolve(id, export.text) {
                    Resolved::Written(scope, value) => {
                        format!("({})", self.expression(scope, value)?)
                    }
                    Resolved::Node(other) => self.export(other, export.text, node, reference.at)?,
                    Resolved::Null => "null".to_owned(),
                    Resolved::Unknown => return Err(unknown()),
                };
                Ok(Some((export.span.end, text)))
            }
        }
    }

    fn export(&mut self, of: Node, export: &str, reader: Node, at: Location) -> Result<String> {
        self.has_file_match |= of.builtin() == "local.file_match";
        match (of.builtin(), export) {
            ("local.file", _) | ("discovery.relabel", "output") => self.support(of, export),
            _ if self.runs_discovery && Support::can_give_targets(of) => self.support(of, export),
            ("local.file_match", _) => match of.attribute("path_targets") {
                Some(patterns) => Ok(format!("({})", self.expression(of, patterns)?)),
                None => Ok("[]".to_owned()),
            },
            _ if !self.runs_discovery && of.role() == Role::Targets => Ok(self.stand_in(of)),
            _ => {
                let (reader_path, path) = (reader.full_path(), of.full_path());
                let message =
                    format!("{reader_path} reads {path}, which would call out and is not run");
                let help =
                    "give the value through `sys.env` and `--env`, or try a component after it";
                Err(place(reader, at).mark(Diagnostic::error(code::CALLS_OUT, message).help(help)))
            }
        }
    }

    /// Adds a component to `support`, and returns the reference to its export.
    fn support(&mut self, of: Node, export: &str) -> Result<String> {
        if let Some(id) = self.support_ids.get(&of.id) {
            return Ok(format!("{id}.{export}"));
        }
        let mut body = self.body(of, **of, &[])?;
        if let Some(staged) = self.staged
            && matches!(of.builtin(), "local.file" | "discovery.file")
        {
            body = staged.redirect(&body);
        }
        let support = Support::new(of, body, &self.entrance.env);
        let id = support.id();
        self.support.push(support);
        self.support_ids.insert(of.id, id.clone());
        Ok(format!("{id}.{export}"))
    }

    fn hostname(&self) -> String {
        self.entrance.hostname.as_deref().map_or_else(|| "constants.hostname".to_owned(), quote)
    }

    /// One target in the place of those that would be discovered.
    fn stand_in(&mut self, of: Node) -> String {
        self.replaced_by_target.insert(of.full_path());
        let mut fields = Labels::new();
        if let Some(name) = of.builtin().strip_prefix("prometheus.exporter.") {
            fields.insert("__address__".into(), quote("alloy.internal:12345"));
            fields.insert("instance".into(), self.hostname());
            fields.insert("job".into(), quote(&format!("integrations/{name}")));
        }
        fields
            .extend(self.entrance.target.iter().map(|(name, value)| (name.clone(), quote(value))));
        let fields = fields.iter().map(|(name, value)| format!("{} = {value}", quote(name)));
        format!("[{{{}}}]", fields.collect::<Vec<_>>().join(", "))
    }
}

fn is_loop_variable(node: Node, name: &str) -> bool {
    let first = name.split('.').next();
    std::iter::once(node).chain(node.users()).any(|node| node.module().variable() == first)
}

pub fn place(node: Node, at: Location) -> Place {
    let config = node.graph.config;
    let at = config.in_host(at);
    let file = &config.files()[at.file as usize];
    let (line, _) = Lines::new(file.bytes).position(at.span.start);
    Place { component: node.full_path(), step: None, file: file.name.to_owned(), line }
}
