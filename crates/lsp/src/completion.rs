//! Offers components, arguments, enumerated values, and the references whose type fits.

use alloy_host_model::analysis::fit;
use alloy_host_model::analysis::fit::Misfit;
use alloy_host_model::catalogue::{ENTRIES, FUNCTIONS, Field, Placement, Schema, Stability, Type};
use alloy_host_model::{Attribute, Block, Component, Kind, Module, ModuleKind, Options, Value};
use alloy_host_syntax::{Span, quote};
use lsp_types::{
    CompletionItem, CompletionItemKind as ItemKind, Documentation, InsertTextFormat, MarkupContent,
};

use super::context::{Context, context};
use super::describe;
use super::workspace::OpenConfig;

/// Stands in for the word at the cursor, so that a half-written line parses.
const PLACEHOLDER: &str = "x";

struct Candidate {
    label: String,
    kind: ItemKind,
    detail: String,
    documentation: Option<MarkupContent>,
    /// What follows the label, as a snippet, and as plain text.
    tail: (String, &'static str),
    /// Lower ranks come first.
    rank: u8,
}

impl Candidate {
    fn new(label: impl Into<String>, kind: ItemKind, detail: impl Into<String>) -> Self {
        let (label, detail) = (label.into(), detail.into());
        Self { label, kind, detail, documentation: None, tail: (String::new(), ""), rank: 0 }
    }
}

pub fn complete(open: &OpenConfig, offset: u32, takes_snippets: bool) -> Vec<CompletionItem> {
    let (before, after) = open.text().split_at(offset as usize);
    let in_word = |character: char| character.is_alphanumeric() || "_.".contains(character);
    let (head, tail) = (before.trim_end_matches(in_word), after.trim_start_matches(in_word));
    let mut word = Span::new(head.len(), open.text().len() - tail.len());
    let offers = open.analyse_with(&[head, PLACEHOLDER, tail].concat(), |config| {
        match context(config, open.file(), word.start) {
            Some(Context::Module(module)) => components(module, config.options),
            Some(Context::Body(block)) => members(block, word.start),
            Some(Context::Value(attribute, ty)) => values(attribute, ty),
            Some(Context::Text(attribute, ty)) => {
                word = quoted_text(open.text(), word);
                choices(attribute, ty, str::to_owned)
            }
            None => Vec::new(),
        }
    });
    // Where the rest of the statement or call is there already, only its name is replaced.
    let is_written = tail.trim_start_matches([' ', '\t']).starts_with(['=', '{', '"', '(']);
    let range = open.positions(open.current).range(word);
    let item = |Candidate { label, kind, detail, documentation, tail: (snippet, plain), rank }| {
        let is_snippet = takes_snippets && !is_written && !snippet.is_empty();
        let tail = if is_snippet {
            &snippet
        } else if is_written {
            ""
        } else {
            plain
        };
        CompletionItem {
            text_edit: Some(lsp_types::TextEdit::new(range, format!("{label}{tail}")).into()),
            insert_text_format: is_snippet.then_some(InsertTextFormat::SNIPPET),
            sort_text: Some(format!("{rank}{label}")),
            documentation: documentation.map(Documentation::MarkupContent),
            kind: Some(kind),
            ..CompletionItem::new_simple(label, detail)
        }
    };
    offers.into_iter().map(item).collect()
}

/// Widens a word over the other signs that an enumerated value may hold.
fn quoted_text(text: &str, word: Span) -> Span {
    let in_value = |character: char| character.is_alphanumeric() || "_.-/".contains(character);
    let head = text[..word.start as usize].trim_end_matches(in_value);
    Span::new(head.len(), text.len() - text[word.end as usize..].trim_start_matches(in_value).len())
}

fn scopes(module: Module<'_>) -> impl Iterator<Item = Module<'_>> {
    std::iter::successors(Some(module), |module| module.parent())
}

fn components(module: Module, options: &Options) -> Vec<Candidate> {
    let is_root = module.kind() == ModuleKind::Root;
    let mut offers = Vec::new();
    for entry in ENTRIES {
        let belongs = match entry.placement {
            Placement::Root => is_root && module.find(entry.name, "").is_none(),
            Placement::Module => !is_root || options.module,
            Placement::Component | Placement::Anywhere => true,
        };
        if !belongs {
            continue;
        }
        let is_enabled =
            if entry.community { options.community } else { entry.stability >= options.stability };
        offers.push(Candidate {
            documentation: Some(describe::entry(entry)),
            tail: (block_snippet(entry.needs_label(), required(entry.schema)), ""),
            rank: 1 + u8::from(!is_enabled),
            ..Candidate::new(entry.name, ItemKind::CLASS, describe::status(entry))
        });
    }
    let tail = (block_snippet(true, std::iter::empty()), "");
    offers.push(Candidate {
        tail,
        rank: 1,
        ..Candidate::new("declare", ItemKind::KEYWORD, "defines a custom component")
    });
    for component in scopes(module).flat_map(Module::components) {
        match (component.name(), component.body()) {
            ("declare", _) => offers.extend(custom(component, "")),
            (name, Some(imported)) if name.starts_with("import.") => {
                let prefix = format!("{}.", component.label());
                offers.extend(
                    describe::ports(imported, "declare")
                        .filter_map(|declare| custom(declare, &prefix)),
                );
            }
            _ => {}
        }
    }
    offers
}

fn custom(declare: Component, prefix: &str) -> Option<Candidate> {
    let body = declare.body()?;
    let needed =
        describe::ports(body, "argument").filter(|argument| describe::is_required(*argument));
    Some(Candidate {
        documentation: Some(describe::declare(body)),
        tail: (block_snippet(true, needed.map(|argument| (argument.label(), Some(Type::Any)))), ""),
        ..Candidate::new(
            format!("{prefix}{}", declare.label()),
            ItemKind::CLASS,
            "custom component",
        )
    })
}

fn required(schema: &Schema) -> impl Iterator<Item = (&'static str, Option<Type>)> {
    let fields = schema.fields.iter().filter(|field| field.required);
    fields.map(|field| (field.name, field.ty().copied()))
}

/// A label and a body, with a stop at each member that it needs. A member without a type is a block.
fn block_snippet<'n>(
    labelled: bool,
    needed: impl Iterator<Item = (&'n str, Option<Type>)>,
) -> String {
    let line = |(stop, (name, ty)): (usize, (&str, Option<Type>))| match ty {
        Some(ty) => format!("\t{name}{}\n", value_snippet(ty, stop)),
        None => format!("\t{name} {{\n\t\t${stop}\n\t}}\n"),
    };
    let body: String = (2..).zip(needed).map(line).collect();
    let label = if labelled { " \"${1:default}\"" } else { "" };
    format!("{label} {{\n{}}}", if body.is_empty() { "\t$0\n" } else { &body })
}

fn value_snippet(ty: Type, stop: usize) -> String {
    match ty {
        // Targets mostly come from another component, as a whole list.
        Type::List(item) if *item != Type::Target => format!(" = [${stop}]"),
        Type::Map(_) => format!(" = {{${stop}}}"),
        _ if ty.is_text() => format!(" = \"${stop}\""),
        _ => format!(" = ${stop}"),
    }
}

/// What `block` may still be given. The statement at `cursor` is the one being written.
fn members(block: Block, cursor: u32) -> Vec<Candidate> {
    let is_set = |name: &str| {
        let mut others =
            block.syntax().body.iter().filter(|statement| statement.span().start != cursor);
        others.any(|other| {
            other.as_block().is_some_and(|block| block.name.as_str() == name)
                || other.as_attribute().is_some_and(|attribute| attribute.name.text == name)
        })
    };
    if block.parent().is_none()
        && let Some(body) = block.component().declaration()
    {
        let unset = describe::ports(body, "argument").filter(|argument| !is_set(argument.label()));
        let offer = |argument| Candidate {
            documentation: Some(describe::argument(argument)),
            tail: (String::new(), " = "),
            rank: u8::from(!describe::is_required(argument)),
            ..Candidate::new(argument.label(), ItemKind::PROPERTY, "argument")
        };
        return unset.map(offer).collect();
    }
    let fields = block.schema().map_or(&[][..], |schema| schema.fields);
    fields
        .iter()
        .filter(|field| field.repeats() || !is_set(field.name))
        .map(|field| member(block, field))
        .collect()
}

fn member(block: Block, field: &'static Field) -> Candidate {
    let (kind, tail) = match field.schema() {
        Some(schema) => (ItemKind::STRUCT, (block_snippet(schema.labelled, required(schema)), "")),
        None => (
            ItemKind::PROPERTY,
            (value_snippet(field.ty().copied().unwrap_or(Type::Any), 1), " = "),
        ),
    };
    Candidate {
        documentation: Some(describe::field(block, field)),
        tail,
        rank: u8::from(!field.required),
        ..Candidate::new(field.name, kind, describe::type_of(field))
    }
}

fn choices(attribute: Attribute, expected: Type, spell: fn(&str) -> String) -> Vec<Candidate> {
    // The choices are for the attribute's value, not for some other string within that value.
    if expected != attribute.ty().innermost() {
        return Vec::new();
    }
    let known = attribute.block().schema().zip(attribute.field());
    let choices = known.map_or(&[][..], |(schema, field)| schema.choices(field));
    let offer = |choice: &&str| Candidate::new(spell(choice), ItemKind::ENUM_MEMBER, "");
    choices.iter().filter(|choice| !choice.is_empty()).map(offer).collect()
}

fn values(attribute: Attribute, expected: Type) -> Vec<Candidate> {
    // The linter's own test, on a value of which only the type is known.
    let fits = |ty: Type, expected: Type| {
        let (value, mut fits) = (
            Value { kind: Kind::Dynamic(ty), at: attribute.span(), expr: attribute.value().expr },
            true,
        );
        fit::check(&value, expected, &mut |_, _, misfit| fits &= misfit == Misfit::Deferred);
        fits
    };
    let mut offers = choices(attribute, expected, quote);
    if expected == Type::Bool {
        offers
            .extend(["true", "false"].map(|word| Candidate::new(word, ItemKind::KEYWORD, "bool")));
    }
    let owner = attribute.block().component();
    for component in
        visible(owner.module()).flat_map(Module::components).filter(|other| other.id != owner.id)
    {
        for (name, ty) in describe::exports(component) {
            let label = match expected {
                _ if fits(ty, expected) => format!("{}.{name}", component.path()),
                Type::List(item @ Type::Receiver(_)) if fits(ty, *item) => {
                    format!("[{}.{name}]", component.path())
                }
                _ => continue,
            };
            let rank = 1 + u8::from(ty == Type::Any);
            offers.push(Candidate {
                rank,
                ..Candidate::new(label, ItemKind::REFERENCE, ty.to_string())
            });
        }
    }
    let variables = visible(owner.module()).filter_map(Module::variable);
    offers.extend(
        variables
            .map(|name| Candidate { rank: 2, ..Candidate::new(name, ItemKind::VARIABLE, "item") }),
    );

    let is_experimental = attribute.block().config.options.stability == Stability::Experimental;
    let usable = FUNCTIONS
        .iter()
        .filter(|function| !function.deprecated && (is_experimental || !function.experimental));
    let is_data = !matches!(expected, Type::Receiver(_) | Type::Capsule(_));
    offers.extend(usable.filter(|function| is_data && fits(function.result, expected)).map(
        |function| Candidate {
            documentation: Some(describe::function(function)),
            tail: (if function.constant { "" } else { "($1)" }.to_owned(), ""),
            rank: 3,
            ..Candidate::new(function.name, ItemKind::FUNCTION, describe::usage(function))
        },
    ));
    offers
}

/// The modules whose components `module` can refer to. The template of a `foreach` sees those
/// around it, and a `declare` does not.
fn visible(module: Module<'_>) -> impl Iterator<Item = Module<'_>> {
    std::iter::successors(Some(module), |module| match module.kind() {
        ModuleKind::Template(_) => module.parent(),
        _ => None,
    })
}
