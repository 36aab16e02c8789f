//! The sockets that a config opens.

use std::fmt;

use alloy_host_syntax::Location;

use super::address::{Address, is_loopback};
use super::{Graph, Node, Role, UNKNOWN};
use crate::components::ListenArgument;
use crate::{Block, Config};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Protocol {
    Tcp,
    Udp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listener {
    /// Its id in Alloy's logs: `otelcol.receiver.otlp.apps`, or `outer.a/loki.source.api.b`.
    pub component: String,
    pub protocol: Protocol,
    /// Empty for every interface. `None` is known only at run time.
    pub host: Option<String>,
    /// 0 is a port that the kernel picks. `None` is known only at run time, or is no number.
    pub port: Option<u16>,
    /// The address, or the nearest block if it is a default.
    pub at: Location,
}

/// The listeners of all that runs. Those of remote and unread modules can't be known.
pub fn listeners<'a>(config: &'a Config<'a>) -> Vec<Listener> {
    let graph = Graph::of(config);
    let running = graph.sockets().iter().filter(|socket| socket.node(graph).runs());
    running.map(|socket| socket.listener.clone()).collect()
}

impl Listener {
    pub fn is_loopback(&self) -> bool {
        self.host.as_deref().is_some_and(is_loopback)
    }
}

/// "TCP port 4317".
impl fmt::Display for Listener {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let protocol = if self.protocol == Protocol::Tcp { "TCP" } else { "UDP" };
        match self.port {
            None => write!(out, "a {protocol} port"),
            Some(0) => write!(out, "a random {protocol} port"),
            Some(port) => write!(out, "{protocol} port {port}"),
        }
    }
}

/// A listener, and how the config asks for it.
pub struct Socket {
    pub listener: Listener,
    node: u32,
    /// Empty for the component's own.
    pub block: &'static str,
    pub argument: &'static str,
    pub is_default: bool,
}

impl Socket {
    pub fn node<'a>(&self, graph: Graph<'a>) -> Node<'a> {
        graph.node(self.node)
    }
}

impl<'a> Graph<'a> {
    pub fn sockets(self) -> &'a [Socket] {
        self.flow.sockets.get_or_init(|| self.find_sockets())
    }

    fn find_sockets(self) -> Vec<Socket> {
        let may_listen = |role| matches!(role, Role::Source(_) | Role::Targets | Role::None);
        let mut sockets = Vec::new();
        for node in self.with_role(may_listen) {
            let facts = node.facts();
            let (under, listen_arguments) = (facts.listeners_under, facts.listeners);
            // An OpenTelemetry receiver with no output is never started.
            if listen_arguments.is_empty()
                || node.builtin().starts_with("otelcol.receiver.") && node.dead_end().is_some()
            {
                continue;
            }
            let Some(top) = (if under.is_empty() { Some(**node) } else { node.block(under) })
            else {
                continue;
            };
            for place in listen_arguments {
                let mut blocks: Vec<_> = top.blocks(place.block).map(Some).collect();
                if place.block.is_empty() {
                    blocks.push(Some(top));
                } else if place.always && blocks.is_empty() {
                    blocks.push(None);
                }
                sockets.extend(blocks.into_iter().filter_map(|block| socket(node, block, place)));
            }
        }
        sockets
    }
}

fn socket<'a>(node: Node<'a>, block: Option<Block<'a>>, place: &ListenArgument) -> Option<Socket> {
    let value = |name| block.and_then(|block| block.value(name));
    let text = |name| value(name).map(|value| node.sketch(value));
    let written = text(place.argument);
    let address = written.as_deref().unwrap_or(place.default);
    let transport = text("transport").or(text("protocol")).unwrap_or_default();
    if address.is_empty() && !place.always
        || transport.starts_with("unix")
        || address.starts_with("unix://")
    {
        return None;
    }
    let mut parts = Address::parse(address);

    if place.always {
        let default = Address::parse(place.default).port;
        parts.port = text("listen_port").map_or(default, |port| port.parse().ok());
    }
    let listener = Listener {
        component: node.full_path(),
        protocol: if transport.starts_with("udp") { Protocol::Udp } else { place.protocol },
        host: (!parts.host.contains(UNKNOWN)).then(|| parts.host.to_owned()),
        port: parts.port,
        at: block.map_or(node.span(), |block| block.span_of(place.argument)),
    };
    let (block, argument) = (place.block, place.argument);
    Some(Socket { listener, node: node.id, block, argument, is_default: written.is_none() })
}
