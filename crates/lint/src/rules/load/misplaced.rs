use alloy_host_diagnostic::Level;
use alloy_host_model::catalogue::Placement;
use alloy_host_model::{Component, Config, ModuleKind};
use alloy_host_syntax::Statement;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "misplaced",
    why: "`logging`, `tracing`, `http`, `remotecfg` and `livedebugging` stand only at the top of the \
          main config, and `argument` and `export` only in a module. An attribute stands only \
          in a block: Alloy has no variables.",
    bad: r#"declare "quiet" {
	logging {
		level = "error"
	}
}"#,
    good: r#"logging {
	level = "error"
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for component in config.all_components() {
        match component.entry().map(|entry| entry.placement) {
            Some(Placement::Root) => check_root_only(config, report, component),
            Some(Placement::Module) => check_module_only(config, report, component),
            _ => {}
        }
    }
    for (at, statement) in config.modules().flat_map(|module| module.strays()) {
        if let Statement::Attribute(_) = statement {
            // Its name isn't quoted: a line of an env file reads like this too.
            report
                .error(at, "an attribute stands outside every component")
                .help("move it into a block; Alloy has no variables, but `sys.env` and `local.file` can share a value");
        }
    }
}

fn check_root_only(config: &Config, report: &mut Report, block: Component) {
    let around = match block.module().kind() {
        ModuleKind::Root if !config.options.module => return,
        ModuleKind::Template(_) => "a `foreach`",
        _ => "a module",
    };
    report
        .error(block.name_span(), format!("`{}` can't stand in {around}", block.name()))
        .help("move it to the top level of the main config");
}

fn check_module_only(config: &Config, report: &mut Report, block: Component) {
    let mut around = std::iter::successors(Some(block.module()), |module| module.parent());
    if config.options.module || around.any(|module| matches!(module.kind(), ModuleKind::Declare(_)))
    {
        return;
    }
    // A template runs as a module, so only `alloy validate` refuses this there.
    let level =
        if block.module().kind() == ModuleKind::Root { Level::Error } else { Level::Warning };
    report
        .add(level, block.name_span(), format!("`{}` can stand only in a module", block.name()))
        .help("wrap it, and the components that go with it, in `declare \"name\" { ... }`");
}
