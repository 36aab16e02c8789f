use alloy_host_model::analysis::cycles;
use alloy_host_model::{Component, ComponentId, Config, Reference, Target};

use super::wording::list;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "cycle",
    why: "Alloy evaluates a component after those that it refers to, so none may lead back to itself. \
          Nor may a `declare` use itself, or a file import itself.",
    bad: r#"loki.relabel "a" {
	forward_to = [loki.relabel.b.receiver]
}

loki.relabel "b" {
	forward_to = [loki.relabel.a.receiver]
}"#,
    good: r#"loki.relabel "a" {
	forward_to = [loki.relabel.b.receiver]
}

loki.relabel "b" {
	forward_to = []
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    // A cycle of references runs both down the file and up it.
    let edges = || {
        config
            .references()
            .iter()
            .filter_map(|reference| Some((reference.from, target(reference)?)))
    };
    if config.modules().len() == 1
        && (edges().all(|(from, to)| from < to) || edges().all(|(from, to)| from > to))
    {
        return;
    }
    let component = |index: usize| config.component(ComponentId(index as u32));
    cycles::groups(
        config.all_components().len(),
        |index| needs(component(index)),
        |group| {
            let message = match group {
                [only] if needs(component(*only)).all(|needed| needed != *only) => return,
                [only] => format!("`{}` depends on itself", component(*only).path()),
                _ => format!(
                    "{} form a cycle",
                    list(group.iter().map(|index| component(*index).path()), "and")
                ),
            };
            let is_of_modules = group.iter().any(|index| component(*index).body().is_some());
            let help = if is_of_modules {
                "a module can't contain itself; remove one of these uses"
            } else {
                "remove one of the references; data flows one way, from a source to a sink"
            };
            for index in group {
                report.error(component(*index).span(), &message).help(help);
            }
        },
    );
}

fn target(reference: &Reference) -> Option<ComponentId> {
    match reference.target {
        Target::Component { id, .. } => Some(id),
        _ => None,
    }
}

/// What must exist before a component can.
fn needs(component: Component<'_>) -> impl Iterator<Item = usize> {
    let is_import = component.import().is_some();
    let declare = component.declaration().and_then(|module| module.owner());
    let inner = component.body().into_iter().flat_map(|body| body.components());
    // An import brings in its own imports at once, but a declare only when that is used.
    let inner = inner.filter(move |inner| !is_import || inner.import().is_some());
    let referred = component.references().iter().filter_map(target);
    referred.chain(declare.into_iter().chain(inner).map(|needed| needed.id)).map(ComponentId::index)
}
