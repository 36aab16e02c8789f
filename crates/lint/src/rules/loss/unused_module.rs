use alloy_host_model::flow::{Graph, Role};
use alloy_host_model::{Component, ComponentKind, Config, ModuleId, Target};
use rustc_hash::FxHashSet;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unused-module",
    why: "`declare` and `import` only define components. Nothing in them runs until a block uses \
          them by name. A file that holds only declares and imports is a library, and passes.",
    bad: r#"logging { }

declare "journal" {
	loki.source.journal "host" {
		forward_to = [loki.echo.out.receiver]
	}

	loki.echo "out" { }
}
"#,
    good: r#"logging { }

declare "journal" {
	loki.source.journal "host" {
		forward_to = [loki.echo.out.receiver]
	}

	loki.echo "out" { }
}

journal "main" { }
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    if !config.options.partial && config.root().components().any(defines) {
        definitions(config, report);
        uses(config, report);
    }
}

fn defines(component: Component) -> bool {
    component.name() == "declare" || component.import().is_some()
}

fn definitions(config: &Config, report: &mut Report) {
    let is_use = |it: &Component| {
        matches!(it.kind(), ComponentKind::Custom(_) | ComponentKind::Undeclared(_))
    };
    let used: FxHashSet<_> = config
        .all_components()
        .filter(is_use)
        .filter_map(|it| it.name().split('.').next())
        .collect();
    let files_with = |wanted: fn(Component) -> bool| -> FxHashSet<u32> {
        config.root().components().filter(|it| wanted(*it)).map(|it| it.span().file).collect()
    };
    let (declaring, running) =
        (files_with(|it| it.name() == "declare"), files_with(|it| !defines(it)));
    for definition in config.root().components().filter(|it| defines(*it)) {
        let (label, file) = (definition.label(), definition.span().file);
        let is_library = declaring.contains(&file) && !running.contains(&file);
        // Components at the top of an import are a finding of their own.
        let has_strays = definition.body().is_some_and(|body| body.strays().next().is_some());
        if is_library || has_strays || label.is_empty() || used.contains(label) {
            continue;
        }
        let name =
            if definition.name() == "declare" { label.to_owned() } else { format!("{label}.NAME") };
        report
            .warning(definition.span(), format!("nothing uses `{label}`, so nothing in it runs"))
            .help(format!("add a block `{name} \"main\" {{ }}`, or remove this one"));
    }
}

/// A custom component that only serves its exports is idle if nothing refers to it.
fn uses(config: &Config, report: &mut Report) {
    let graph = Graph::of(config);
    let is_active = |role| matches!(role, Role::Source(_) | Role::Opaque);
    let mut busy: FxHashSet<_> =
        graph.with_role(is_active).flat_map(|node| node.users()).map(|user| (*user).id).collect();
    for reference in config.references() {
        match reference.target {
            Target::Component { id, .. } => _ = busy.insert(id),
            Target::Unresolved => return,
            Target::Function(_) | Target::Variable => {}
        }
    }
    let exporting: FxHashSet<ModuleId> =
        config.components("export").map(|it| it.module().id).collect();
    for user in config.root().components().filter(|user| !busy.contains(&user.id)) {
        if user.declaration().is_some_and(|body| exporting.contains(&body.id)) {
            report
                .warning(user.span(), format!("nothing uses the exports of `{}`", user.path()))
                .help("refer to one of its exports, or remove it");
        }
    }
}
