use alloy_host_model::catalogue::FUNCTIONS;
use alloy_host_model::{Caller, Component, Config, Reference, Target, catalogue};
use alloy_host_syntax::Span;

use super::wording::{Advice, did_you_mean, unknown};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unknown-reference",
    why: "A name in an expression must be a component's export or belong to the standard library. \
          A `declare` sees none of the components around it, and nothing sees into a `foreach`.",
    bad: r#"loki.echo "debug" { }

loki.source.journal "host" {
	forward_to = [loki.echo.default.receiver]
}"#,
    good: r#"loki.echo "debug" { }

loki.source.journal "host" {
	forward_to = [loki.echo.debug.receiver]
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for reference in config
        .references()
        .iter()
        .filter(|reference| matches!(reference.target, Target::Unresolved))
    {
        let path = reference.path.as_str();
        let (word, rest) = path.split_once('.').unwrap_or((path, ""));
        if config.text(reference.at.with(after(reference))) == "("
            || catalogue::is_standard_word(word) && !rest.contains('.')
        {
            let names = FUNCTIONS
                .iter()
                .filter(|function| !function.deprecated)
                .map(|function| function.name);
            let help = did_you_mean(report, path, names)
                .unwrap_or("`alloy-host explain` lists what it has".into());
            let message = format!("the standard library has no `{path}`");
            help.give(unknown(config, report, reference.at, message), path.len());
        } else if rest.is_empty() {
            // It isn't quoted: it may be a password that lacks its quotes.
            report
                .error(reference.at, "this name stands for nothing")
                .help("if it is meant as text, put it in double quotes");
        } else if !config.options.partial {
            missing_component(config, report, reference);
        }
    }
}

fn after(reference: &Reference) -> Span {
    Span { start: reference.at.span.end, end: reference.at.span.end + 1 }
}

fn missing_component(config: &Config, report: &mut Report, reference: &Reference) {
    let path = reference.path.as_str();
    let id = match catalogue::split_reference(path) {
        Some((entry, label, _)) => &path[..entry.name.len() + 1 + label.len()],
        None => path
            .rsplit_once('.')
            .filter(|(front, _)| front.contains('.'))
            .map_or(path, |(front, _)| front),
    };
    let advice = if report.is_flooded() { None } else { advice(config, report, reference, id) };
    let otherwise = match config.options.caller {
        Caller::Lint => {
            "define it, or pass `--partial` if it stands in a file that is not linted with this one"
        }
        Caller::Installer => "define it, or add the file that defines it to the spec",
        Caller::Other => "define it, or correct the name",
    };
    let finding = report.error(reference.at, format!("there is no `{id}` in scope"));
    advice.unwrap_or(otherwise.into()).give(finding, id.len());
}

fn advice(config: &Config, report: &Report, reference: &Reference, id: &str) -> Option<Advice> {
    let module = config.component(reference.from).module();
    let (name, label) = id.rsplit_once('.')?;
    let is_namesake = |other: &Component| other.name() == name && other.id != reference.from;
    if let Some(hidden) = config
        .all_components()
        .filter(is_namesake)
        .find(|other| other.label() == label && name != "argument")
    {
        let place = config.line_of(hidden.span(), reference.at);
        return Some(match hidden.module().owner() {
            Some(owner) if module.id < hidden.module().id => format!("the one on {place} can't be seen from outside its `{}`", owner.name()),
            _ => format!("a `declare` can't see the one on {place}; pass the value in through an `argument`"),
        }.into());
    }
    // Labels differ more freely than names do, so one of the same name or label is a fair guess.
    let related = module
        .components()
        .filter(|other| is_namesake(other) || other.label() == label && other.id != reference.from);
    let related: Vec<_> = related.take(200).map(|other| other.path()).collect();
    let namesakes: Vec<_> = module.components().filter(is_namesake).take(2).collect();
    match (did_you_mean(report, id, related.iter().map(String::as_str)), namesakes.as_slice()) {
        (Some(guess), _) => Some(guess),
        _ if name == "argument" => {
            Some(format!("add `argument \"{label}\" {{ }}` to the `declare`").into())
        }
        (None, [only]) => Some(Advice::rename(&only.path())),
        _ => None,
    }
}
