use alloy_host_diagnostic::Level;
use alloy_host_model::Config;
use alloy_host_model::flow::address::Address;
use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Graph, UNKNOWN};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "address-is-url",
    why: "A target's `__address__` is `host:port` and nothing more. With a scheme or a path in \
          it the config loads, and the target is never scraped.",
    bad: r#"prometheus.scrape "shop" {
	targets    = [{"__address__" = "https://shop.example.com/stats"}]
	forward_to = []
}
"#,
    good: r#"prometheus.scrape "shop" {
	targets      = [{"__address__" = "shop.example.com:443"}]
	scheme       = "https"
	metrics_path = "/stats"
	forward_to   = []
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let scrapes = Graph::of(config).sources();
    for scrape in scrapes.filter(|node| node.builtin().ends_with(".scrape")) {
        if let Some(path) = scrape.value("metrics_path").filter(|it| is_url(&scrape.sketch(it))) {
            report
                .warning(
                    path.at,
                    "`metrics_path` is a path alone, so this is escaped and not found",
                )
                .help("put a query in `params`, and the host in the target");
        }
        for origin in Tracer::new("__address__").in_targets(scrape).origins {
            if !origin.text.contains('/') || origin.may_be_replaced {
                continue;
            }
            let Address { scheme, path, .. } = Address::parse(&origin.text);
            let mut help = "keep only host:port in it".to_owned();
            if scheme == "https" {
                help += ", set `scheme = \"https\"`";
            }
            if path.len() > 1 && !path.contains(UNKNOWN) && scrape.builtin() == "prometheus.scrape"
            {
                help += &format!(", and set `metrics_path = {path:?}`");
            }
            // A rule's replacement may never be used.
            let level = if origin.from_data { Level::Warning } else { Level::Error };
            let message = format!(
                "`__address__` is a URL, so `{}` never scrapes this target",
                scrape.full_path()
            );
            report.add(level, origin.at, message).help(help);
        }
    }
}

fn is_url(path: &str) -> bool {
    path.contains('?') || path.starts_with("http://") || path.starts_with("https://")
}
