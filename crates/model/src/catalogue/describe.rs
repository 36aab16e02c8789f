//! One entry of the catalogue, for people and for programs.

use std::fmt;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::facts::Check;
use super::{Entry, Field, Function, Literal, Placement, Schema, Stability, Type};

/// `Display` gives the text of `explain NAME`, and `Serialize` its JSON.
#[derive(Debug, Serialize)]
pub struct Description {
    pub name: &'static str,
    /// `component`, `config block`, `block`, `function` or `constant`.
    pub kind: &'static str,
    /// A level, or `community`.
    pub stability: &'static str,
    pub usage: String,
    /// What to use in its place.
    pub deprecated: Option<String>,
    #[serde(flatten)]
    pub body: Body,
    pub exports: Vec<Export>,
    pub documentation: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Body {
    /// The type that Alloy decodes it into: the same wherever the block appears.
    pub go_type: &'static str,
    pub arguments: Vec<Argument>,
    pub blocks: Vec<NestedBlock>,
}

#[derive(Debug, Serialize)]
pub struct Argument {
    pub name: &'static str,
    #[serde(rename = "type")]
    pub ty: String,
    pub required: bool,
    pub default: Option<Json>,
    /// False if there may be a default that Alloy's source does not show.
    pub default_known: bool,
    pub choices: Vec<&'static str>,
    pub deprecated: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct NestedBlock {
    pub name: &'static str,
    pub required: bool,
    pub repeats: bool,
    pub labelled: bool,
    pub deprecated: Option<&'static str>,
    /// The path of an earlier block that takes the same, which is then not listed again.
    pub same_as: Option<String>,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Debug, Serialize)]
pub struct Export {
    pub name: &'static str,
    #[serde(rename = "type")]
    pub ty: String,
}

/// A component, a config block, or a name of the standard library.
pub fn describe(name: &str) -> Option<Description> {
    super::entry(name).map(of_entry).or_else(|| super::function(name).map(of_function))
}

/// Every name that `describe` knows.
pub fn names() -> impl Iterator<Item = &'static str> {
    let entries = super::ENTRIES.iter().map(|entry| entry.name);
    entries.chain(super::FUNCTIONS.iter().map(|function| function.name))
}

fn documentation(page: &str) -> String {
    let (major, minor) = super::VERSION;
    format!("https://grafana.com/docs/alloy/v{major}.{minor}/reference/{page}")
}

fn first_word(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

fn of_entry(entry: &'static Entry) -> Description {
    let name = entry.name;
    let (kind, page) = match entry.placement {
        Placement::Component => ("component", format!("components/{}/{name}/", first_word(name))),
        _ => ("config block", format!("config-blocks/{name}/")),
    };
    let export = |field: &Field| Some(Export { name: field.name, ty: field.ty()?.to_string() });
    let mut body = body(entry.schema, "", &mut Vec::new());
    if name == "foreach" {
        // The runtime takes this block out before it decodes the rest.
        let (deprecated, same_as, inner) = Default::default();
        body.blocks.push(NestedBlock {
            name: "template",
            required: true,
            repeats: false,
            labelled: false,
            deprecated,
            same_as,
            body: inner,
        });
    }
    Description {
        name,
        kind,
        stability: if entry.community { "community" } else { entry.stability.as_str() },
        usage: format!("{name}{} {{ ... }}", if entry.needs_label() { " \"LABEL\"" } else { "" }),
        deprecated: None,
        body,
        exports: entry.exports.iter().filter_map(export).collect(),
        documentation: documentation(&page),
    }
}

fn of_function(function: &'static Function) -> Description {
    let (name, result) = (function.name, function.result);
    let (parameters, _, most) = function.signature();
    let parameters: Vec<_> = parameters.iter().map(Type::to_string).collect();
    let more = if most == usize::MAX { "..." } else { "" };
    let call = if function.constant {
        String::new()
    } else {
        format!("({}{more})", parameters.join(", "))
    };
    let stability =
        if function.experimental { Stability::Experimental } else { Stability::GenerallyAvailable };
    Description {
        name,
        kind: if function.constant { "constant" } else { "function" },
        stability: stability.as_str(),
        usage: format!("{name}{call} -> {result}"),
        deprecated: function.replacement().map(|new| format!("use `{}`", new.name)),
        body: Body::default(),
        exports: Vec::new(),
        documentation: documentation(&format!(
            "stdlib/{}/",
            first_word(function.replacement().unwrap_or(function).name)
        )),
    }
}

pub(super) fn body(
    schema: &'static Schema,
    path: &str,
    seen: &mut Vec<(&'static Schema, String)>,
) -> Body {
    let mut body = Body { go_type: schema.id, ..Body::default() };
    // All of one level come first, so that a stage is listed in full at the top, not in `stage.match`.
    let mut fresh = Vec::new();
    for field in schema.fields {
        let Some(inner) = field.schema() else {
            body.arguments.extend(schema.argument(field));
            continue;
        };
        let earlier = seen.iter().find(|(known, _)| *known == inner && !inner.fields.is_empty());
        let same_as = earlier.map(|(_, path)| path.clone());
        if same_as.is_none() {
            let path = format!("{path}{}", field.name);
            fresh.push((body.blocks.len(), inner, format!("{path} > ")));
            seen.push((inner, path));
        }
        body.blocks.push(NestedBlock {
            name: field.name,
            required: field.required,
            repeats: field.repeats(),
            labelled: inner.labelled,
            deprecated: schema.deprecation(field.name),
            same_as,
            body: Body::default(),
        });
    }
    for (index, inner, path) in fresh {
        body.blocks[index].body = self::body(inner, &path, seen);
    }
    body
}

impl Schema {
    /// All that is known of one of its attributes. `None` for a block.
    pub fn argument(&self, field: &'static Field) -> Option<Argument> {
        let default = match field.default() {
            Literal::Unset | Literal::Unknown | Literal::Text("") => None,
            Literal::Bool(flag) => Some(json!(flag)),
            Literal::Number(number) if number.fract() == 0.0 && number.abs() < 1e18 => {
                Some(json!(number as i64))
            }
            Literal::Number(number) => Some(json!(number)),
            Literal::Text(text) => Some(json!(text)),
            Literal::Texts(texts) => Some(json!(texts)),
        };
        Some(Argument {
            name: field.name,
            ty: field.ty()?.to_string(),
            required: field.required,
            default,
            default_known: field.default() != Literal::Unknown,
            choices: self
                .choices(field)
                .iter()
                .copied()
                .filter(|choice| !choice.is_empty())
                .collect(),
            deprecated: self.deprecation(field.name),
        })
    }

    /// The only texts that a field takes, or none if it takes others too.
    pub fn choices(&self, field: &Field) -> &'static [&'static str] {
        let mut facts = self.facts().iter().filter(|fact| fact.way.is_empty());
        let by_fact = facts.find_map(|fact| match *fact.check {
            Check::OneOf(name, values) | Check::OneOfInAnyCase(name, values)
                if name == field.name =>
            {
                Some(values)
            }
            _ => None,
        });
        let by_type = field.ty().and_then(|ty| ty.innermost().choices());
        by_fact.or(by_type.map(|choices| choices.values)).unwrap_or_default()
    }

    fn deprecation(&self, field: &str) -> Option<&'static str> {
        self.facts().iter().find_map(|fact| match *fact.check {
            Check::Deprecated(name, advice) if name == field => Some(advice),
            _ => None,
        })
    }
}

impl fmt::Display for Description {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}: {}, {}\n\n    {}", self.name, self.kind, self.stability, self.usage)?;
        if let Some(advice) = &self.deprecated {
            writeln!(out, "\nDeprecated: {advice}.")?;
        }
        if !self.body.arguments.is_empty() {
            writeln!(out, "\nArguments")?;
            write_arguments(out, &self.body.arguments, 2)?;
        }
        if !self.body.blocks.is_empty() {
            writeln!(out, "\nBlocks")?;
            write_blocks(out, &self.body.blocks, 2)?;
        }
        if let Some(width) = self.exports.iter().map(|export| export.name.len()).max() {
            writeln!(out, "\nExports")?;
            self.exports
                .iter()
                .try_for_each(|export| writeln!(out, "  {:width$}  {}", export.name, export.ty))?;
        }
        writeln!(out, "\n{}", self.documentation)
    }
}

impl Argument {
    /// Whether it is required, its default, its choices and its deprecation, as one line.
    pub fn remarks(&self) -> String {
        let remarks = [
            self.required.then(|| "required".to_owned()),
            self.default.as_ref().map(|default| format!("default {default}")),
            (!self.default_known).then(|| "default unknown".to_owned()),
            (!self.choices.is_empty()).then(|| format!("one of {}", self.choices.join(", "))),
            self.deprecated.map(|advice| format!("deprecated: {advice}")),
        ];
        remarks.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}

fn write_arguments(out: &mut fmt::Formatter, arguments: &[Argument], indent: usize) -> fmt::Result {
    let names = arguments.iter().map(|argument| argument.name.len()).max().unwrap_or_default();
    let types = arguments.iter().map(|argument| argument.ty.len()).max().unwrap_or_default();
    arguments.iter().try_for_each(|argument| {
        let line = format!(
            "{:indent$}{:names$}  {:types$}  {}",
            "",
            argument.name,
            argument.ty,
            argument.remarks()
        );
        writeln!(out, "{}", line.trim_end())
    })
}

fn write_blocks(out: &mut fmt::Formatter, blocks: &[NestedBlock], indent: usize) -> fmt::Result {
    for block in blocks {
        let remarks = [
            block.required.then(|| "required".to_owned()),
            block.repeats.then(|| "may repeat".to_owned()),
            block.same_as.as_ref().map(|path| format!("as in {path}")),
            block.deprecated.map(|advice| format!("deprecated: {advice}")),
        ];
        let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let label = if block.labelled { " \"LABEL\"" } else { "" };
        writeln!(
            out,
            "{}",
            format!("{:indent$}{}{label} {{ }}  {remarks}", "", block.name).trim_end()
        )?;
        write_arguments(out, &block.body.arguments, indent + 4)?;
        write_blocks(out, &block.body.blocks, indent + 4)?;
    }
    Ok(())
}
