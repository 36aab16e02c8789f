use alloy_host_diagnostic::Level;
use alloy_host_model::Config;
use alloy_host_model::flow::address::is_wildcard;
use alloy_host_model::flow::{Graph, Node, Protocol, Socket};
use rustc_hash::FxHashMap;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "port-conflict",
    why: "Of two listeners on one port, the one that comes second fails to bind. Alloy may only \
          log that, and run on without it. Several components default to port 8080.",
    bad: r#"loki.source.api "push" {
	forward_to = []
}

prometheus.receive_http "push" {
	forward_to = []
}
"#,
    good: r#"loki.source.api "push" {
	forward_to = []
}

prometheus.receive_http "push" {
	forward_to = []

	http {
		listen_port = 9009
	}
}
"#,
    check,
};

const ADMIN_PORT: u16 = 12345;

fn check(config: &Config, report: &mut Report) {
    // The key is the port and the host. The host `None` stands for any listener on the port.
    let mut taken = FxHashMap::<_, &Socket>::default();
    let graph = Graph::of(config);
    for socket in graph.sockets() {
        let (listener, node) = (&socket.listener, socket.node(graph));
        let (Some(host), Some(port @ 1..)) = (listener.host.as_deref(), listener.port) else {
            continue;
        };
        let host = match host {
            "localhost" => "127.0.0.1",
            _ if is_wildcard(host) => "",
            _ => host,
        };
        let key = |host| (node.run_group(), listener.protocol, port, host);
        let rivals = if host.is_empty() { [None, None] } else { [Some(host), Some("")] };
        if let Some(first) = rivals.into_iter().find_map(|host| taken.get(&key(host))) {
            let (name, other) = (&listener.component, &first.listener.component);
            let message = if name == other {
                format!("`{name}` listens on {listener} twice")
            } else {
                format!("`{name}` listens on {listener}, and so does `{other}`")
            };
            report.error(listener.at, message).help("give one of them another port");
        } else if let Some(level) = repeated(node) {
            report
                .add(
                    level,
                    listener.at,
                    format!("each item of the `foreach` listens on {listener}"),
                )
                .help("take the port from the item");
        } else if port == ADMIN_PORT
            && listener.protocol == Protocol::Tcp
            && matches!(host, "" | "127.0.0.1")
        {
            report
                .warning(listener.at, format!("{listener} is Alloy's own by default"))
                .help("use another port, unless `--server.http.listen-addr` moves Alloy's");
        }
        taken.entry(key(None)).or_insert(socket);
        taken.entry(key(Some(host))).or_insert(socket);
    }
}

fn repeated(node: Node) -> Option<Level> {
    let level = |items: Option<usize>| {
        items.map_or(Some(Level::Warning), |n| (n > 1).then_some(Level::Error))
    };
    let loops = node.users().filter(|user| user.builtin() == "foreach");
    loops.filter_map(|each| level(each.value("collection")?.list().map(<[_]>::len))).max()
}
