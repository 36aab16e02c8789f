use alloy_host_model::Config;
use alloy_host_model::flow::{Graph, Node, Role};
use alloy_host_model::strings::blackbox;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "collects-nothing",
    why: "An exporter's scrape is up even if the exporter has nothing to do: the process exporter \
          without a `matcher`, or a collector of the Unix exporter that has its block and is not \
          enabled. A probe whose module is not defined never runs.",
    bad: r#"prometheus.exporter.unix "host" {
	systemd {
		unit_include = "nginx.service"
	}
}
"#,
    good: r#"prometheus.exporter.unix "host" {
	enable_collectors = ["systemd"]

	systemd {
		unit_include = "nginx.service"
	}
}
"#,
    check,
};

/// The collectors that have a block, and are off unless they are named.
const OFF_BY_DEFAULT: [&str; 7] =
    ["ethtool", "ntp", "perf", "runit", "supervisord", "sysctl", "systemd"];

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).with_role(|role| role == Role::Targets) {
        match node.builtin() {
            "prometheus.exporter.process" if node.block("matcher").is_none() => {
                report
                    .warning(node.span(), "without a `matcher`, this reports on no process")
                    .help("add one; `name = \"{{.ExeBase}}\"` with `cmdline = [\".+\"]` takes all");
            }
            "prometheus.exporter.unix" => collectors(node, report),
            "prometheus.exporter.blackbox" => modules(node, report),
            _ => {}
        }
    }
}

fn collectors(node: Node, report: &mut Report) {
    let lists = ["set_collectors", "enable_collectors", "disable_collectors"];
    let [Some(set), Some(enabled), Some(disabled)] = lists.map(|it| node.texts(it)) else { return };
    let is_affordable = || node.graph.spend((set.len() + enabled.len() + disabled.len()) / 8);
    for block in node.children().filter(|it| it.schema().is_some() && is_affordable()) {
        let name = match block.name() {
            "disk" => "diskstats",
            "powersupply" => "powersupplyclass",
            name => name,
        };
        let is_on =
            if set.is_empty() { !OFF_BY_DEFAULT.contains(&name) } else { set.contains(&name) };
        // A collector that is disabled by name is off on purpose.
        if !is_on && !enabled.contains(&name) && !disabled.contains(&name) {
            report
                .warning(block.span(), format!("the collector `{name}` is off, so this is unused"))
                .help(format!("add \"{name}\" to `enable_collectors`, or remove the block"));
        }
    }
}

fn modules(node: Node, report: &mut Report) {
    let yaml = node.value("config").and_then(|it| it.text());
    let yaml = yaml.filter(|it| node.block("target").is_some() && node.graph.spend(it.len() / 8));
    let Some(modules) = yaml.and_then(blackbox::modules) else { return };
    for target in node.blocks("target") {
        if !node.graph.spend(modules.len()) {
            return;
        }
        let Some(name) = target.text("module") else { continue };
        let name = if name.is_empty() { "http_2xx" } else { name };
        if modules.iter().all(|module| module.name != name) {
            report
                .warning(target.span_of("module"), format!("`config` has no module `{name}`"))
                .help("set `module` to one of those under `modules`");
        }
    }
}
