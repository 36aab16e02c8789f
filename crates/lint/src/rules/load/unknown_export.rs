use alloy_host_model::catalogue::{Entry, Type};
use alloy_host_model::{
    Attribute, Component, ComponentKind, Config, Module, Reference, Target, catalogue, history,
};
use alloy_host_syntax::{Ident, Span};

use super::wording::{Advice, did_you_mean, list, unknown};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unknown-export",
    why: "A reference ends in one of the component's exports. `alloy validate` does not check \
          that name, so a wrong one shows only when Alloy starts.",
    bad: r#"discovery.relabel "apps" {
	targets = [{"__address__" = "127.0.0.1:8080"}]
}

prometheus.scrape "apps" {
	targets    = discovery.relabel.apps.targets
	forward_to = []
}"#,
    good: r#"discovery.relabel "apps" {
	targets = [{"__address__" = "127.0.0.1:8080"}]
}

prometheus.scrape "apps" {
	targets    = discovery.relabel.apps.output
	forward_to = []
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for attribute in config.attributes() {
        for reference in attribute.references() {
            match reference.target {
                Target::Component { id, export } => {
                    check_local(report, attribute, reference, config.component(id), export)
                }
                Target::Unresolved if config.options.partial => {
                    if let Some((entry, ..)) = catalogue::split_reference(reference.path.as_str()) {
                        let export =
                            reference.path.segments().nth(entry.name.split('.').count() + 1);
                        check_builtin(report, attribute, reference, entry, export);
                    }
                }
                _ => {}
            }
        }
    }
}

fn check_local(
    report: &mut Report,
    attribute: Attribute,
    reference: &Reference,
    component: Component,
    export: Option<Ident>,
) {
    match (component.kind(), component.declaration()) {
        _ if component.label().is_empty() => {}
        (ComponentKind::Builtin(entry), _) if entry.name == "argument" => {
            check_argument(report, attribute, reference, component, export);
        }
        (ComponentKind::Builtin(entry), _) => {
            check_builtin(report, attribute, reference, entry, export)
        }
        (_, Some(module)) => {
            if let Some(export) =
                export.filter(|export| module.find("export", export.text).is_none())
            {
                let help = advice_from(report, module, export.text);
                let message = format!("`{}` has no export `{}`", component.name(), export.text);
                help.give(report.error(reference.at.with(export.span), message), export.text.len());
            }
        }
        _ => {}
    }
}

fn check_argument(
    report: &mut Report,
    attribute: Attribute,
    reference: &Reference,
    argument: Component,
    export: Option<Ident>,
) {
    if export.map_or_else(|| needs_export(attribute, reference), |export| export.text != "value") {
        let whole = format!("{}.value", argument.path());
        let found = report.error(reference.at, "an argument is read through its `value`");
        found.help(format!("write `{whole}`"));
        if export.is_none() {
            found.fix(reference.at.span, whole);
        }
    }
}

fn advice_from(report: &Report, module: Module, name: &str) -> Advice {
    let searched = module.components().take(if report.is_flooded() { 0 } else { usize::MAX });
    let exports = searched.filter(|block| block.builtin() == "export");
    let known: Vec<_> = exports.map(|block| block.label()).collect();
    did_you_mean(report, name, known.iter().copied()).unwrap_or_else(|| match known.as_slice() {
        [] => format!("add `export \"{name}\" {{ value = ... }}` to its `declare`").into(),
        _ => format!("it exports {}", list(&known, "and")).into(),
    })
}

/// Whether the reference stands where an object of all the exports is of no use.
fn needs_export(attribute: Attribute, reference: &Reference) -> bool {
    let items = attribute.value().items();
    let place = items.binary_search_by_key(&reference.at, |item| item.at);
    let expected = match attribute.ty() {
        ty if attribute.value().at == reference.at => ty,
        Type::List(item) if place.is_ok() => *item,
        _ => Type::Any,
    };
    !matches!(expected, Type::Any | Type::Unknown | Type::Map(_) | Type::Object(_))
}

fn check_builtin(
    report: &mut Report,
    attribute: Attribute,
    reference: &Reference,
    entry: &Entry,
    export: Option<Ident>,
) {
    let config = attribute.block().config;
    let (at, message) = match export {
        Some(export) if entry.export(export.text).is_some() => return,
        Some(export) if history::stated_export(config, entry.name, export.text) => return,
        Some(export) => (
            reference.at.with(export.span),
            format!("`{}` has no export `{}`", entry.name, export.text),
        ),
        None if needs_export(attribute, reference) => {
            (reference.at, format!("this names a `{}`, but none of its exports", entry.name))
        }
        None => return,
    };
    let found = if export.is_some() {
        unknown(config, report, at, message)
    } else {
        report.error(at, message)
    };
    let wanted = attribute.ty().innermost();
    let mut fitting = entry
        .exports
        .iter()
        .filter(|export| export.ty().is_some_and(|ty| ty.innermost() == wanted));
    match (fitting.next(), fitting.next()) {
        (Some(only), None)
            if matches!(wanted, Type::Target | Type::Receiver(_) | Type::Capsule(_)) =>
        {
            found.help(format!("end the reference in `.{}`", only.name));
            let (span, dot) =
                export.map_or((Span::empty(at.span.end), "."), |export| (export.span, ""));
            if !config.options.is_newer_than_catalogue() {
                found.fix(span, format!("{dot}{}", only.name));
            }
        }
        _ if entry.exports.is_empty() => {
            found.help("it exports nothing; a source sends its data on through its own `forward_to` or `output`");
        }
        _ => {
            found.help(format!(
                "it exports {}",
                list(entry.exports.iter().map(|export| export.name), "and")
            ));
        }
    }
}
