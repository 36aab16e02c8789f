use alloy_host_diagnostic::Level;
use alloy_host_model::flow::address::is_wildcard;
use alloy_host_model::flow::{Graph, Role, Socket};
use alloy_host_model::{ComponentKind, Config, Policy};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "open-listener",
    why: "Whoever can reach a receiver can write to your account through it. Many listen on \
          every interface by default, and some open a gRPC port even when only `http` is set. \
          This is a note, and an error under `--policy loopback`. There is no note for a container \
          that has a network of its own, as it must listen so to be reached at all.",
    bad: r#"loki.source.api "push" {
	forward_to = []

	http {
		listen_address = "127.0.0.1"
	}
}
"#,
    good: r#"loki.source.api "push" {
	forward_to = []

	http {
		listen_address = "127.0.0.1"
	}

	grpc {
		listen_address = "127.0.0.1"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let graph = Graph::of(config);
    let is_strict = config.options.policy == Some(Policy::Loopback);
    let level = if is_strict { Level::Error } else { Level::Note };
    for socket in graph.sockets().iter().filter(|socket| !socket.listener.is_loopback()) {
        if !is_strict && config.surroundings().has_own_network() {
            break;
        }
        let (listener, name) = (&socket.listener, &socket.listener.component);
        let place = match listener.host.as_deref() {
            Some(host) if is_wildcard(host) && socket.is_default => {
                "on every interface, by default".to_owned()
            }
            Some(host) if is_wildcard(host) => "on every interface".to_owned(),
            Some(host) => format!("on {host}, which is not loopback"),
            None if is_strict && socket.node(graph).runs() => {
                "at an address that is known only at run time".to_owned()
            }
            None => continue,
        };
        report
            .add(level, listener.at, format!("`{name}` opens {listener} {place}"))
            .help(help(socket));
    }
    for node in graph.with_role(|role| is_strict && role == Role::Opaque) {
        if matches!(node.kind(), ComponentKind::Custom(_)) {
            report
                .warning(
                    node.span(),
                    format!(
                        "the text of `{}` can't be seen, so it may open any port",
                        node.full_path()
                    ),
                )
                .help("import it from a file or a string, or declare it here");
        }
    }
}

fn help(Socket { listener, block, argument, .. }: &Socket) -> String {
    let port = listener.port.map_or("PORT".to_owned(), |port| port.to_string());
    let setting = match (*argument, *block) {
        ("listen_address", "http" | "grpc" | "server") => {
            "listen_address = \"127.0.0.1\"".to_owned()
        }
        _ => format!("{argument} = \"127.0.0.1:{port}\""),
    };
    match *block {
        "" => format!("if only this host sends to it, set `{setting}`"),
        _ => format!("if only this host sends to it, set `{block} {{ {setting} }}`"),
    }
}
