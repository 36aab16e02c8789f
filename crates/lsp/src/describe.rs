//! What is said of a component, an argument or a function, in Markdown.

use alloy_host_model::catalogue::{Entry, Field, Function, Schema, Type};
use alloy_host_model::{Block, Component, Module, catalogue};
use alloy_host_syntax::quote;
use lsp_types::{MarkupContent, MarkupKind};

pub fn markdown(paragraphs: impl IntoIterator<Item = String>) -> MarkupContent {
    let paragraphs: Vec<_> = paragraphs.into_iter().filter(|text| !text.is_empty()).collect();
    MarkupContent { kind: MarkupKind::Markdown, value: paragraphs.join("\n\n") }
}

/// A link to the page of a component or a function. `heading` may be empty.
fn link(name: &str, heading: &str) -> String {
    let anchor =
        if heading.is_empty() { String::new() } else { format!("#{}", heading.replace('.', "")) };
    let link = |page| format!("[Alloy's documentation]({page}{anchor})");
    catalogue::describe(name).map(|description| link(description.documentation)).unwrap_or_default()
}

fn listed(title: &str, items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.collect();
    if items.is_empty() { String::new() } else { format!("{title}: {}", items.join(", ")) }
}

pub fn type_of(field: &Field) -> String {
    field.ty().map_or_else(|| "block".to_owned(), Type::to_string)
}

fn required(schema: &Schema) -> String {
    let fields = schema.fields.iter().filter(|field| field.required);
    listed("Needs", fields.map(|field| format!("`{}` ({})", field.name, type_of(field))))
}

pub fn status(entry: &Entry) -> &'static str {
    if entry.community { "community" } else { entry.stability.as_str() }
}

pub fn entry(entry: &Entry) -> MarkupContent {
    let exports =
        entry.exports.iter().map(|field| format!("`{}` ({})", field.name, type_of(field)));
    markdown([
        format!("`{}`: {}", entry.name, status(entry)),
        required(entry.schema),
        listed("Exports", exports),
        link(entry.name, ""),
    ])
}

/// An argument or a nested block of `block`.
pub fn field(block: Block, field: &'static Field) -> MarkupContent {
    let need = if field.required { "required" } else { "optional" };
    let repeats = if field.repeats() { ", may be repeated" } else { "" };
    let mut paragraphs = vec![format!("`{}`: {}, {need}{repeats}", field.name, type_of(field))];
    if let Some(argument) = block.schema().and_then(|schema| schema.argument(field)) {
        paragraphs.extend([
            listed("Default", argument.default.iter().map(|default| format!("`{default}`"))),
            listed("One of", argument.choices.iter().map(|choice| format!("`{}`", quote(choice)))),
            listed("Deprecated", argument.deprecated.into_iter().map(String::from)),
        ]);
    }
    paragraphs.extend(field.schema().map(required));
    let within = block.parent().map_or("arguments", |_| block.name());
    let heading = if field.schema().is_some() { field.name } else { within };
    paragraphs.extend(block.component().entry().map(|entry| link(entry.name, heading)));
    markdown(paragraphs)
}

pub fn usage(function: &Function) -> String {
    catalogue::describe(function.name).map(|description| description.usage).unwrap_or_default()
}

pub fn function(function: &Function) -> MarkupContent {
    let successor = function.replacement().map(|new| format!("use `{}`", new.name));
    markdown([
        format!("`{}`", usage(function)),
        listed("Deprecated", successor.into_iter()),
        link(function.name, ""),
    ])
}

/// The `argument` or `export` blocks of a declare's body.
pub fn ports<'a>(body: Module<'a>, kind: &'static str) -> impl Iterator<Item = Component<'a>> {
    body.components().filter(move |component| component.name() == kind)
}

pub fn is_required(argument: Component) -> bool {
    argument.bool("optional") != Some(true)
}

pub fn declare(body: Module) -> MarkupContent {
    let labels = |kind| ports(body, kind).map(|port| format!("`{}`", port.label()));
    markdown([
        format!("`{}`: custom component", body.owner().map_or("", |declare| declare.label())),
        listed("Arguments", labels("argument")),
        listed("Exports", labels("export")),
    ])
}

/// Describes an `argument` block. Its default is not shown, as it may be a secret.
pub fn argument(argument: Component) -> MarkupContent {
    let need = if is_required(argument) { "required" } else { "optional" };
    markdown([
        format!("`{}`: argument, {need}", argument.label()),
        argument.text("comment").unwrap_or_default().to_owned(),
    ])
}

/// What a reference can read of a component.
pub fn exports(component: Component<'_>) -> Vec<(&str, Type)> {
    let exported =
        |export: Component<'_>| export.value("value").map_or(Type::Any, |value| value.ty());
    match (component.entry(), component.declaration()) {
        (Some(entry), _) if entry.name == "argument" => vec![("value", Type::Any)],
        (Some(entry), _) => entry
            .exports
            .iter()
            .map(|field| (field.name, field.ty().copied().unwrap_or(Type::Any)))
            .collect(),
        (None, Some(body)) => {
            ports(body, "export").map(|export| (export.label(), exported(export))).collect()
        }
        (None, None) => Vec::new(),
    }
}

pub fn export(component: Component, name: &str, ty: Type) -> MarkupContent {
    markdown([
        format!("`{}.{name}`: {ty}", component.path()),
        component.entry().map(|entry| link(entry.name, "exported-fields")).unwrap_or_default(),
    ])
}
