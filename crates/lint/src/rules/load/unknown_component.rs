use alloy_host_model::catalogue::{ENTRIES, Entry};
use alloy_host_model::{Caller, Component, ComponentKind, Config, catalogue, history};

use super::wording::{Advice, did_you_mean, list, unknown};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unknown-component",
    why: "Alloy refuses a component that is not built in, declared or imported. The label of a \
          `declare` or an `import` hides every built-in component that starts with that word.",
    bad: r#"prometheus.exporter.linux "host" { }"#,
    good: r#"prometheus.exporter.unix "host" { }"#,
    check,
};

/// Names from Grafana Agent, Promtail, Prometheus and earlier Alloys, with what took their place.
const SUCCESSORS: &[(&str, &str)] = &[
    ("loki.source.journald", "loki.source.journal"),
    ("module.file", "import.file"),
    ("module.git", "import.git"),
    ("module.http", "import.http"),
    ("module.string", "import.string"),
    ("otelcol.exporter.logging", "otelcol.exporter.debug"),
    ("otelcol.exporter.prometheusremotewrite", "otelcol.exporter.prometheus"),
    ("otelcol.processor.resource", "otelcol.processor.transform"),
    ("otelcol.receiver.hostmetrics", "prometheus.exporter.unix"),
    ("otelcol.receiver.opencensus", "otelcol.receiver.otlp"),
    ("prometheus.exporter.agent", "prometheus.exporter.self"),
    ("prometheus.exporter.linux", "prometheus.exporter.unix"),
    ("prometheus.exporter.node", "prometheus.exporter.unix"),
    ("prometheus.exporter.node_exporter", "prometheus.exporter.unix"),
    ("prometheus.exporter.vsphere", "otelcol.receiver.vcenter"),
    ("prometheus.integration.node_exporter", "prometheus.exporter.unix"),
];

fn check(config: &Config, report: &mut Report) {
    for component in config.all_components() {
        match component.kind() {
            ComponentKind::Unknown if history::stated(config, component.name()).is_some() => {}
            ComponentKind::Unknown if !may_stand_elsewhere(component) => {
                let help = advice(report, component);
                let since = history::since_removal(None, component.name());
                let message = format!("no component is named `{}`{since}", component.name());
                let at = component.name_span();
                help.give(unknown(config, report, at, message), at.span.range().len());
            }
            ComponentKind::Undeclared(by) => undeclared(report, component, config.component(by)),
            _ => {}
        }
    }
}

/// With `--partial`, whether it could be `declare`d or imported in a file that we don't see.
fn may_stand_elsewhere(component: Component) -> bool {
    let name = component.name();
    let is_builtin_word =
        |word| ENTRIES.iter().any(|entry| entry.name.split('.').next() == Some(word));
    component.config.options.partial
        && name
            .split_once('.')
            .is_none_or(|(word, rest)| !rest.contains('.') && !is_builtin_word(word))
}

fn advice(report: &Report, component: Component) -> Advice {
    const LIST: &str = "`alloy-host explain` lists the components";
    let (name, config) = (component.name(), component.config);
    if let Some((_, successor)) = SUCCESSORS.iter().find(|(old, _)| *old == name) {
        return format!("use `{successor}`").into();
    } else if report.is_flooded() {
        return LIST.into();
    }
    let declares = config.all_components().filter(|other| other.name() == "declare");
    let declared: Vec<_> = declares.map(|declare| declare.label()).collect();
    let known = ENTRIES.iter().map(|entry| entry.name).chain(["declare"]);
    let holds_it =
        |entry: &&Entry| entry.schema.field(name).is_some_and(|field| field.schema().is_some());
    if declared.contains(&name) {
        "its `declare` stands inside another block, and can't be seen from here".into()
    } else if let Some(owner) = ENTRIES.iter().find(holds_it) {
        format!("this block belongs inside a component, such as `{}`", owner.name).into()
    } else {
        did_you_mean(report, name, known.chain(declared)).unwrap_or_else(|| {
            match config.options.caller {
                Caller::Lint => format!("{LIST}; if it is declared elsewhere, pass `--partial`"),
                _ => format!("{LIST}; if it is your own, add its `declare` or `import`"),
            }
            .into()
        })
    }
}

fn undeclared(report: &mut Report, component: Component, by: Component) {
    let (name, word) = (component.name(), by.label());
    let offered = by.body().into_iter().flat_map(|body| body.components()).take(64);
    let offered: Vec<_> =
        offered.filter(|inner| inner.name() == "declare").map(|inner| inner.label()).collect();
    if catalogue::entry(name).is_some() {
        let message = format!("`{} \"{word}\"` hides the built-in component `{name}`", by.name());
        report
            .error(component.name_span(), message)
            .help(format!("give the `{}` block another label", by.name()));
        return;
    }
    let help = match offered.as_slice() {
        _ if by.name() == "declare" => format!("use it as `{word} \"label\" {{ }}`"),
        [] => "an imported text offers its `declare` blocks, as `NAMESPACE.NAME`".to_owned(),
        _ => format!(
            "it offers {}",
            list(offered.iter().map(|label| format!("{word}.{label}")), "and")
        ),
    };
    report
        .error(
            component.name_span(),
            format!("`{} \"{word}\"` has no component `{name}`", by.name()),
        )
        .help(help);
}
