use alloy_host_model::{Config, ModuleKind};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "imported-component",
    why: "An import is no include: its text may hold only `declare` and `import` blocks. With \
          anything else in it, Alloy logs an error, starts all the same, and runs none of it.",
    bad: r#"import.string "site" {
	content = `prometheus.exporter.self "alloy" { }`
}
"#,
    good: r#"import.string "site" {
	content = `declare "own" {
		prometheus.exporter.self "alloy" { }
	}`
}

site.own "main" { }
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for module in config.modules().filter(|module| matches!(module.kind(), ModuleKind::Imported(_)))
    {
        let mut blocks = module.strays().filter_map(|(at, stray)| Some((at, stray.as_block()?)));
        let (Some(import), Some((at, first))) = (module.owner(), blocks.next()) else { continue };
        let (name, namespace) = (first.name.as_str(), import.label());
        let place = config.line_of(at, import.span());
        let message = format!(
            "this module has `{name}` outside a `declare` ({place}), so the import fails and \
             nothing in it runs"
        );
        report.error(import.span(), message).help(format!(
            "wrap its components in `declare \"NAME\" {{ }}` and add `{namespace}.NAME \"main\" \
             {{ }}`; \
             to join whole files, run Alloy on their directory"
        ));
    }
}
