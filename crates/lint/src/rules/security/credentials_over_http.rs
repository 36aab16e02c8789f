use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::secret::names::names_secret;
use alloy_host_model::flow::address::{Address, DOCKER_HOST, is_kubernetes_service, is_loopback};
use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Graph, Node};
use alloy_host_model::{Attribute, Block, Caller, Config, Kind};
use alloy_host_syntax::Location;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "credentials-over-http",
    why: "Alloy sends a password or a token to whatever address it is given. Without TLS, anyone \
          on the way to another host can read it. A Compose service beside Alloy's is on the same \
          host, and a Service of the same Kubernetes cluster gets only a note.",
    bad: r#"remotecfg {
	url          = "http://fleet.example.com"
	bearer_token = sys.env("FLEET_TOKEN")
}
"#,
    good: r#"remotecfg {
	url          = "https://fleet.example.com"
	bearer_token = sys.env("FLEET_TOKEN")
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).with_role(|_| true).filter(|node| node.entry().is_some()) {
        let mut say = |level: Level, at: Location, what: &str, help: &str| {
            report.add(level, at, format!("{what} crosses the network in the clear")).help(help);
        };
        for block in std::iter::once(**node).chain(node.descendants()) {
            for attribute in block.attributes().filter(|it| is_address(it.name())) {
                if let Some((what, help)) = exposed(node, attribute)
                    && let Some(level) = risk(config, &node.sketch(attribute.value()))
                {
                    say(level, attribute.value().at, &what, help);
                }
            }
            if is_plain_sasl(node, block)
                && let Some(level) = risk_of_brokers(node)
            {
                let help = "turn on TLS, or use a SCRAM mechanism";
                say(level, block.span(), "this Kafka password", help);
            }
        }
        if node.builtin().ends_with(".scrape")
            && let Some((name, level)) = scrapes_in_clear(node)
        {
            let what = format!("the `{name}` of this scrape");
            say(level, node.span_of("scheme"), &what, "set `scheme = \"https\"`");
        }
    }
}

/// How bad it is to send credentials to an address in the clear. `None` if they stay on the host.
fn risk(config: &Config, address: &str) -> Option<Level> {
    let host = Address::parse(address).host;
    if is_loopback(host) {
        return None;
    }
    if config.options.caller != Caller::Lint {
        return Some(Level::Warning);
    }
    if host == DOCKER_HOST || config.surroundings().has_service(host) {
        None
    } else if is_kubernetes_service(host) {
        Some(Level::Note)
    } else {
        Some(Level::Warning)
    }
}

fn risk_of_brokers(node: Node) -> Option<Level> {
    let Some(brokers) = node.texts("brokers") else { return Some(Level::Warning) };
    brokers.iter().filter_map(|broker| risk(node.config, broker)).max()
}

fn is_address(name: &str) -> bool {
    name.ends_with("url")
        || name.ends_with("endpoint")
        || matches!(
            name,
            "address" | "server" | "api_server" | "host" | "scrape_uri" | "repository"
        )
}

/// What is sent to an address without TLS, and the fix.
fn exposed<'a>(node: Node<'a>, attribute: Attribute<'a>) -> Option<(String, &'static str)> {
    let (block, text) = (attribute.block(), node.sketch(attribute.value()));
    let is_grpc = block.schema_id().contains("GRPC") || node.builtin() == "otelcol.exporter.otlp";
    let is_plain_grpc =
        is_grpc && block.block("tls").is_some_and(|tls| tls.bool("insecure") == Some(true));
    if !is_plain_grpc && !text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("http:")) {
        return None;
    }
    let url = Address::parse(&text);
    if url.has_scheme("https") || is_grpc && !is_plain_grpc {
        return None;
    }
    let help = if is_grpc { "remove `insecure`, so that TLS is used" } else { "use https://" };
    if url.login.contains(':') {
        return Some(("the password in this URL".to_owned(), help));
    }
    // A proxy only relays TLS, and is sent none of the server's credentials.
    if attribute.name() == "proxy_url" {
        return None;
    }
    let name = credentials(block).or_else(|| credentials(block.block("client")?))?;
    Some((format!("the `{name}` for this address"), help))
}

/// The name of a block's setting that holds credentials.
fn credentials(block: Block<'_>) -> Option<&str> {
    let is_login = |child: &Block| {
        matches!(child.name(), "basic_auth" | "authorization" | "oauth2" | "azuread")
            || child.name().starts_with("auth.")
    };
    let is_secret = |attribute: &Attribute| match attribute.name() {
        _ if attribute.value().text() == Some("") => false,
        "headers" | "http_headers" => {
            attribute.value().members().iter().any(|it| names_secret(it.key.text))
        }
        "auth" => is_authentication(*attribute),
        name => names_secret(name.strip_suffix("_file").unwrap_or(name)),
    };
    let login = block.children().find(is_login).map(Block::name);
    login.or_else(|| block.attributes().find(is_secret).map(Attribute::name))
}

/// `otelcol.auth.headers` may set only a tenant, and SigV4 sends only a signature.
fn is_authentication(auth: Attribute) -> bool {
    let Kind::Export { component, .. } = auth.value().kind else { return true };
    let handler = auth.block().config.component(component);
    match handler.builtin() {
        "otelcol.auth.sigv4" => false,
        "otelcol.auth.headers" => {
            handler.blocks("header").any(|it| it.text("key").is_none_or(names_secret))
        }
        _ => true,
    }
}

fn scrapes_in_clear(scrape: Node<'_>) -> Option<(&str, Level)> {
    let name = credentials(**scrape)?;
    let schemes = Tracer::new("__scheme__").in_targets(scrape);
    if scrape.text("scheme") != Some("http") || schemes.all()?.contains(&"https") {
        return None;
    }
    let addresses = Tracer::new("__address__").in_targets(scrape).origins;
    let level = addresses.iter().filter_map(|address| risk(scrape.config, &address.text)).max()?;
    Some((name, level))
}

fn is_plain_sasl(node: Node, block: Block) -> bool {
    let is_plain = match block.name() {
        "sasl_config" => {
            matches!(block.text("mechanism"), Some("" | "PLAIN"))
                && block.bool("use_tls") == Some(false)
        }
        "plaintext" | "sasl" if node.builtin().ends_with(".kafka") => {
            matches!(block.text("mechanism"), None | Some("PLAIN"))
                && node.descendants().all(|it| it.name() != "tls")
        }
        _ => false,
    };
    is_plain && block.value("password").is_some()
}
