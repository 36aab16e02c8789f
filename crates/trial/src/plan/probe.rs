//! What must be evaluated to find a source's real targets on this host, and to read from them.

use std::collections::BTreeSet;

use alloy_host_model::flow::Node;

use super::expression::Writer;
use super::{Entrance, FILE, JOURNAL, Reads, SCRAPE, Source, Support};
use crate::{Config, Result};

/// The settings of a scrape that say how to connect and to log in.
const CLIENT_SETTINGS: [&str; 13] = [
    "authorization",
    "basic_auth",
    "bearer_token",
    "bearer_token_file",
    "enable_http2",
    "follow_redirects",
    "http_headers",
    "no_proxy",
    "oauth2",
    "proxy_connect_header",
    "proxy_from_environment",
    "proxy_url",
    "tls_config",
];

#[derive(Clone, Debug)]
pub struct Probe {
    pub source: Source,
    pub support: Vec<Support>,
    pub questions: Vec<String>,
    /// The body of a `client` block that connects as the scrape does.
    pub client: String,
    /// The question whose label `json` has the scrape's `params`.
    pub parameters: Option<super::Question>,
    pub env_reads: BTreeSet<String>,
}

impl Probe {
    /// `None` for a source that has nothing to read until someone sends to it, or that reads from afar.
    pub fn of(config: &Config, entrance: &Entrance, node: Node) -> Option<Result<Self>> {
        let reads = match node.builtin() {
            FILE => Reads::Lines,
            JOURNAL => Reads::Journal,
            SCRAPE => Reads::Metrics,
            _ => return None,
        };
        let mut writer = Writer::new(config, entrance);
        writer.runs_discovery = true;
        Some(Self::write(writer, node, reads))
    }

    fn write(mut writer: Writer, node: Node, reads: Reads) -> Result<Self> {
        let source = Source::of(&mut writer, node, reads)?;
        let names =
            node.attributes().map(|it| it.name()).chain(node.children().map(|it| it.name()));
        let others: Vec<_> = names.filter(|name| !CLIENT_SETTINGS.contains(name)).collect();
        let client = writer.body(node, **node, &others)?;
        let mut parameters = None;
        if let Some(attribute) = node.attribute("params") {
            let map = writer.expression(node, attribute)?;
            parameters =
                Some(writer.ask(format!("[{{json = encoding.to_json(coalesce({map}, {{}}))}}]")));
        }
        let Writer { support, questions, env_reads, .. } = writer;
        Ok(Self { source, support, questions, client, parameters, env_reads })
    }
}
