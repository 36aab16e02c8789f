use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Graph, Node, Role, Signals};
use alloy_host_model::strings::blackbox;
use alloy_host_model::{Config, Value};
use alloy_host_syntax::Location;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "probe-timeout",
    why: "The blackbox and SNMP exporters work while they are scraped, so the scrape's time-out, \
          10s unless set, cuts a longer one of theirs short. A slow target then reads as down.",
    bad: r#"prometheus.exporter.blackbox "sites" {
	config = "{modules: {http_2xx: {prober: http, timeout: 30s}}}"

	target {
		name    = "shop"
		address = "https://shop.example.com"
	}
}

prometheus.scrape "sites" {
	targets    = prometheus.exporter.blackbox.sites.targets
	forward_to = []
}
"#,
    good: r#"prometheus.exporter.blackbox "sites" {
	config = "{modules: {http_2xx: {prober: http, timeout: 30s}}}"

	target {
		name    = "shop"
		address = "https://shop.example.com"
	}
}

prometheus.scrape "sites" {
	targets        = prometheus.exporter.blackbox.sites.targets
	scrape_timeout = "31s"
	forward_to     = []
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).with_role(|role| role == Role::Targets) {
        let longest = match node.builtin() {
            "prometheus.exporter.blackbox" => of_modules(node),
            "prometheus.exporter.snmp" => of_walks(node),
            _ => None,
        };
        let Some((timeout, at)) = longest else { continue };
        for scrape in node.downstream(Signals::TARGETS, |it| it.role() == Role::Targets) {
            let Some(limit) = scrape.duration("scrape_timeout") else { continue };
            let has_own =
                || !Tracer::new("__scrape_timeout__").in_targets(scrape).origins.is_empty();
            if limit < timeout && !has_own() {
                let [timeout, limit] = [timeout, limit].map(|nanoseconds| nanoseconds as f64 / 1e9);
                let name = scrape.full_path();
                report
                    .warning(at, format!("this waits {timeout}s, and `{name}` only {limit}s"))
                    .help(format!("raise its `scrape_timeout` above {timeout}s"));
            }
        }
    }
}

/// The longest time-out of the modules that the targets are known to use.
fn of_modules(node: Node) -> Option<(i64, Location)> {
    let config = node.value("config")?;
    let yaml = config.text().filter(|it| node.graph.spend(it.len() / 8))?;
    let listed = node.value("targets").map_or(&[][..], Value::items).iter();
    let listed = listed.filter_map(|it| it.get("module").map_or(Some(""), Value::text));
    let used: Vec<_> =
        node.blocks("target").filter_map(|it| it.text("module")).chain(listed).collect();
    let is_used = |name: &str| {
        node.graph.spend(used.len())
            && (used.contains(&name) || name == "http_2xx" && used.contains(&""))
    };
    let modules = blackbox::modules(yaml)?.into_iter().filter(|it| is_used(&it.name));
    Some((modules.filter_map(|it| it.timeout).max()?, config.at))
}

fn of_walks(node: Node) -> Option<(i64, Location)> {
    let walks = node.blocks("walk_param");
    walks.filter_map(|it| Some((it.duration("timeout")?, it.span_of("timeout")))).max()
}
