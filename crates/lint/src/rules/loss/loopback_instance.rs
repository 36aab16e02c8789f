use alloy_host_diagnostic::Level;
use alloy_host_model::components::Api;
use alloy_host_model::flow::address::{Address, DOCKER_HOST, is_loopback};
use alloy_host_model::flow::labels::{Relabel, Tracer};
use alloy_host_model::flow::{Graph, Node, Signals};
use alloy_host_model::{Caller, Config, Kind};

use super::backend::Backend;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "loopback-instance",
    why: "A target's `instance` is its address, unless it is set. `127.0.0.1:9113` is the same on \
          every host, so the series of all hosts that run this config collide at the backend. An \
          `instance` in `external_labels` does not help, as the data's own label beats it. `lint` \
          says nothing if the backend is in the same Compose stack, and gives a note if the config \
          runs in Docker or lies in a repository, and nothing there suggests several hosts.",
    bad: r#"prometheus.scrape "nginx" {
	targets    = [{"__address__" = "127.0.0.1:9113"}]
	forward_to = [prometheus.remote_write.central.receiver]
}

prometheus.remote_write "central" {
	endpoint {
		url = "https://metrics.example.com/api/v1/write"
	}
}
"#,
    good: r#"prometheus.scrape "nginx" {
	targets    = [{"__address__" = "127.0.0.1:9113", "instance" = constants.hostname}]
	forward_to = [prometheus.remote_write.central.receiver]
}

prometheus.remote_write "central" {
	endpoint {
		url = "https://metrics.example.com/api/v1/write"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let scrapes = Graph::of(config).sources().filter(|node| node.builtin() == "prometheus.scrape");
    for scrape in scrapes {
        let instances = Tracer::new("instance").in_targets(scrape);
        // If only some targets set `instance`, we can't tell which addresses the others have.
        let is_unset = instances.is_never_set();
        let values =
            if is_unset { Tracer::new("__address__").in_targets(scrape) } else { instances };
        let mut origins = values.origins.iter().filter(|origin| !origin.may_be_replaced);
        let Some(origin) = origins.find(|origin| is_loopback(Address::parse(&origin.text).host))
        else {
            continue;
        };
        let keeps = |node: Node| !names_the_host(node);
        let reached = scrape.downstream(Signals::METRICS, keeps);
        let sinks = reached.into_iter().filter(|node| keeps(*node));
        let risks = sinks.filter_map(|sink| Some((risk(sink)?, sink)));
        if let Some((level, sink)) = risks.max_by_key(|(level, _)| *level) {
            let (instance, sink) = (&origin.text, sink.full_path());
            let message = format!("`instance` reaches `{sink}` as `{instance}` from every host");
            report
                .add(level, origin.at, message)
                .help("set `instance` on the target, to `constants.hostname` for example");
        }
    }
}

/// Whether it may set `instance`, or add any label that is not the same on every host.
fn names_the_host(node: Node) -> bool {
    let varies = |value: &alloy_host_model::Value| value.text().is_none();
    let external = node.value("external_labels").is_some_and(|labels| match labels.kind {
        Kind::Object(_) => {
            labels.members().iter().any(|it| it.key.text != "instance" && varies(&it.value))
        }
        _ => true,
    });
    external
        || Relabel::all(node).any(|rule| {
            rule.target.is_none_or(|target| target == "instance")
                || rule.replacement.is_some_and(varies)
        })
        || node.builtin().starts_with("otelcol.processor.")
            && node.builtin() != "otelcol.processor.batch"
}

/// How likely it is that other hosts send the same `instance` to a sink's backend.
fn risk(sink: Node) -> Option<Level> {
    let (argument, Api::RemoteWrite | Api::OtlpGrpc | Api::OtlpHttp) =
        sink.facts().destinations().next()?
    else {
        return None;
    };
    let urls = sink.blocks(argument.block).filter_map(|block| block.value(argument.name));
    urls.filter_map(|url| risk_at(sink.config, Address::parse(&sink.sketch(url)).host)).max()
}

fn risk_at(config: &Config, host: &str) -> Option<Level> {
    if is_loopback(host) {
        return None;
    }
    if config.options.caller != Caller::Lint {
        return Some(Level::Warning);
    }
    // Compose names a service without a domain, and such a name is mostly the backend's own.
    let is_backend_beside = !host.contains('.') && Backend::named(host).is_some();
    if is_backend_beside || host == DOCKER_HOST || config.surroundings().has_service(host) {
        None
    } else if config.surroundings().suggests_one_host()
        && config.components("remotecfg").next().is_none()
    {
        Some(Level::Note)
    } else {
        Some(Level::Warning)
    }
}
