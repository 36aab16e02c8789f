use alloy_host_model::components::{Api, Meaning};
use alloy_host_model::flow::address::{Address, is_loopback};
use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Graph, Node, Role, UNKNOWN};
use alloy_host_model::{Attribute, Config};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unreachable-address",
    why: "Alloy does not check an address until it connects. With a port above 65535 or a blank \
          in it, the config loads and every connection fails. So it does for a backend on \
          `localhost` when Alloy is a Compose service, as that is Alloy's own container.",
    bad: r#"prometheus.scrape "shop" {
	targets    = [{"__address__" = "shop.example.com:90900"}]
	forward_to = []
}
"#,
    good: r#"prometheus.scrape "shop" {
	targets    = [{"__address__" = "shop.example.com:9090"}]
	forward_to = []
}
"#,
    check,
};

/// The cause and the fix.
type Fault = (&'static str, &'static str);

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).with_role(|_| true) {
        let mut say = |at, (cause, help): Fault| {
            let message = format!("`{}` can't connect to this address: {cause}", node.full_path());
            report.warning(at, message).help(help);
        };
        if node.builtin().ends_with(".scrape") {
            for origin in Tracer::new("__address__").in_targets(node).origins {
                // `address-is-url` tells of a scheme or a path.
                if !origin.may_be_replaced
                    && !origin.text.contains('/')
                    && let Some(fault) = malformed(&origin.text)
                {
                    say(origin.at, fault);
                }
            }
        } else if !node.facts().arguments.is_empty() {
            let blocks = std::iter::once(**node).chain(node.descendants());
            for attribute in blocks.flat_map(|block| block.attributes()) {
                if let Some(fault) = of_server(node, attribute) {
                    say(attribute.value().at, fault);
                }
            }
        }
    }
}

fn of_server<'a>(node: Node<'a>, attribute: Attribute<'a>) -> Option<Fault> {
    // Most arguments name no server, and this is the quickest way to tell.
    if !node.facts().arguments.iter().any(|argument| argument.name == attribute.name()) {
        return None;
    }
    let meaning = attribute.meaning()?;
    let text = node.sketch(attribute.value());
    let address = Address::parse(text.trim());
    let is_url = address.has_scheme("http") || address.has_scheme("https");
    let is_checked = match meaning {
        Meaning::Destination(Api::OtlpGrpc) => is_url || address.scheme.is_empty(),
        Meaning::Destination(_) | Meaning::Server => is_url,
        _ => false,
    };
    if !is_checked {
        return None;
    }
    out_of_range(address).or_else(|| own_container(node, address))
}

/// What is wrong with a target's `host:port`.
fn malformed(text: &str) -> Option<Fault> {
    // Another program may fill these in, and `unexpanded-variable` tells if none does.
    if text.contains(['$', '{', '<']) {
        return None;
    }
    if text.contains(char::is_whitespace) {
        return Some(("it holds a blank", "remove the blank; each target has one address"));
    }
    if text.contains(',') {
        return Some(("it holds a comma", "give each address a target of its own"));
    }
    let address = Address::parse(text);
    let port = address.port_text().filter(|port| !port.contains(UNKNOWN))?;
    if !port.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(("its port is not a number", "write it as host:port"));
    }
    out_of_range(address)
}

fn out_of_range(address: Address) -> Option<Fault> {
    let port = address.port_text()?;
    let is_number = !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    (is_number && address.port.is_none_or(|port| port == 0))
        .then_some(("its port is not between 1 and 65535", "correct the port"))
}

fn own_container(node: Node, address: Address) -> Option<Fault> {
    let is_sent_to_loopback = matches!(node.role(), Role::Sink(_))
        && is_loopback(address.host)
        && address.port.is_some()
        && node.may_be_fed();
    let may_be_own = || {
        let mut sockets = node.graph.sockets().iter();
        !node.graph.spend(sockets.len())
            || sockets.any(|it| it.listener.port.is_none() || it.listener.port == address.port)
    };
    (is_sent_to_loopback && !may_be_own() && node.config.surroundings().is_alone_on_loopback())
        .then_some((
            "in a Compose service, loopback is Alloy's own container",
            "use the name of the backend's service, or `host.docker.internal` for the host",
        ))
}
