use std::cell::LazyCell;

use alloy_host_model::components::{Api, Meaning};
use alloy_host_model::flow::address::{Address, is_loopback};
use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Graph, Node, sketch};
use alloy_host_model::{Attribute, Block, Config};
use alloy_host_syntax::Location;
use rustc_hash::FxHashMap;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "tls-checks-off",
    why: "Without the check of its certificate, anyone on the way can pose as the server, and \
          take the data and the credentials. For a private CA, name its certificate instead. Nothing \
          is reported where no TLS is spoken, or where the server is on loopback.",
    bad: r#"remotecfg {
	url = "https://fleet.example.com"

	tls_config {
		insecure_skip_verify = true
	}
}
"#,
    good: r#"remotecfg {
	url = "https://fleet.example.com"

	tls_config {
		ca_file = "/etc/alloy/company-ca.pem"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let sources = LazyCell::new(|| -> FxHashMap<_, _> {
        let sources = Graph::of(config).sources();
        sources.filter(|node| node.user().is_none()).map(|node| (node.span(), node)).collect()
    });
    for attribute in config.attributes() {
        let (name, block) = (attribute.name(), attribute.block());
        if attribute.value().bool() == Some(true) && skips_checks(attribute) {
            if !is_turned_off(block) && !is_beyond_reach(&sources, block) {
                let message = format!("`{name}` turns off the check of the server's certificate");
                report.warning(attribute.span(), message).help(help(block));
            }
        } else if name == "min_version" && attribute.value().text().is_some_and(is_obsolete) {
            report
                .warning(
                    attribute.span(),
                    "this allows a version of TLS before 1.2, which is broken",
                )
                .help("remove it, or ask for 1.2 or later");
        }
    }
}

fn help(block: Block) -> &'static str {
    if block.schema().is_some_and(|schema| schema.field("ca_file").is_some()) {
        "remove it; if a private CA signed the certificate, set `ca_file` to that CA's certificate"
    } else {
        "remove it; if a private CA signed the certificate, add that CA to the system's own"
    }
}

/// With `insecure` and no CA, the Collector reads nothing else of a `tls` block.
fn is_turned_off(tls: Block) -> bool {
    let has_ca = tls.value("ca_file").or(tls.value("ca_pem")).is_some();
    tls.name() == "tls" && tls.bool("insecure") == Some(true) && !has_ca
}

/// Whether each server that these settings are for speaks plain HTTP, or is on loopback.
fn is_beyond_reach(sources: &FxHashMap<Location, Node>, settings: Block) -> bool {
    let client = settings.parent().unwrap_or(settings);
    if client.name() == "prometheus.scrape" {
        return sources.get(&client.span()).copied().is_some_and(is_plain_or_local_scrape);
    }
    let is_server = |attribute: &Attribute| {
        matches!(attribute.meaning(), Some(Meaning::Destination(_) | Meaning::Server))
            && attribute.name() != "proxy_url"
    };
    let mut servers = client.attributes().filter(is_server).peekable();
    // The Collector's gRPC clients speak TLS whatever the scheme says.
    let is_grpc = client.schema_id().contains("GRPC")
        || client.component().facts().api() == Some(Api::OtlpGrpc);
    servers.peek().is_some()
        && servers.all(|server| {
            let text = sketch(server.value());
            let address = Address::parse(&text);
            address.has_scheme("http") && !is_grpc || is_loopback(address.host)
        })
}

fn is_plain_or_local_scrape(scrape: Node) -> bool {
    let schemes = Tracer::new("__scheme__").in_targets(scrape);
    let is_plain = scrape.text("scheme") == Some("http")
        && schemes.all().is_some_and(|all| !all.contains(&"https"));
    let addresses = Tracer::new("__address__").in_targets(scrape);
    let is_local = |address: &&str| is_loopback(Address::parse(address).host);
    is_plain || addresses.all().is_some_and(|all| all.iter().all(is_local))
}

fn skips_checks(attribute: Attribute) -> bool {
    match attribute.name() {
        "insecure_skip_verify" | "ssl_skip_verify" | "skip_tls_verification" => true,
        // Elsewhere `insecure` means no TLS at all, which matters only with credentials.
        "insecure" => attribute.block().name() == "prometheus.exporter.apache",
        _ => false,
    }
}

fn is_obsolete(version: &str) -> bool {
    matches!(version.trim_start_matches("Version"), "TLS10" | "TLS11" | "1.0" | "1.1")
}
