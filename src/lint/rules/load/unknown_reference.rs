use super::wording::{did_you_mean, unknown};
use crate::lint::catalogue::{self, FUNCTIONS};
use crate::lint::{Config, Reference, Report, Rule, Target};
use crate::syntax::Span;
use crate::text::nearest;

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
                .unwrap_or("`alloy-host explain` lists what it has".to_owned());
            unknown(config, report, reference.at, format!("the standard library has no `{path}`"))
                .help(help);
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
    let module = config.component(reference.from).module();
    let fallback =
        "define it, or pass `--partial` if it stands in a file that is not linted with this one";
    let help = if report.is_flooded() {
        fallback.to_owned()
    } else if let Some(hidden) = config.all_components().find(|other| other.path() == id) {
        let place = config.line_of(hidden.span(), reference.at);
        match hidden.module().owner() {
            Some(owner) if module.id < hidden.module().id => {
                format!("the one on {place} can't be seen from outside its `{}`", owner.name())
            }
            _ => format!(
                "a `declare` can't see the one on {place}; pass the value in through an `argument`"
            ),
        }
    } else if let Some(name) = id.strip_prefix("argument.") {
        let known = module.components().filter(|block| block.builtin() == "argument");
        did_you_mean(report, name, known.map(|block| block.label()))
            .unwrap_or(format!("add `argument \"{name}\" {{ }}` to the `declare`"))
    } else {
        let others: Vec<_> = module
            .components()
            .filter(|other| other.id != reference.from)
            .map(|other| other.path())
            .collect();
        let guess = nearest(id, others.iter().map(String::as_str));
        guess.map_or(fallback.to_owned(), |guess| format!("did you mean `{guess}`?"))
    };
    report.error(reference.at, format!("there is no `{id}` in scope")).help(help);
}
