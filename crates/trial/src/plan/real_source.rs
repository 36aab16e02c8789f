//! The settings with which a source is run on the sample, in place of the host's files and ports.

use alloy_host_model::Block;
use alloy_host_model::flow::Node;

use super::expression::Writer;
use super::source::{DOCKER, FILE};
use crate::Result;

#[derive(Clone, Debug)]
pub enum RealSource {
    /// A file source with an `encoding` or `decompression`. Plain files are just split into lines.
    File {
        settings: String,
        encoding: String,
        is_compressed: bool,
    },
    /// The settings are those of one listener.
    Syslog {
        settings: String,
        ends_with_null: bool,
    },
    Gelf {
        settings: String,
    },
    Docker,
    /// `otelcol.receiver.filelog`, with the first path that it includes.
    OtelFile {
        settings: String,
        path: String,
    },
    /// `otelcol.receiver.tcplog` or `.syslog`. `block` holds the address, unless it is at the top.
    OtelSocket {
        settings: String,
        block: Option<(&'static str, String)>,
    },
}

/// These say where to read, or would touch the host's files.
const OF_THE_HOST: [&str; 15] = [
    "address",
    "delete_after_read",
    "exclude",
    "exclude_older_than",
    "forward_to",
    "include",
    "listen_address",
    "ordering_criteria",
    "output",
    "poll_interval",
    "relabel_rules",
    "start_at",
    "storage",
    "tls",
    "tls_config",
];

impl RealSource {
    /// `block` is the component, or the listener that is sent the sample.
    pub(super) fn of(writer: &mut Writer, node: Node, block: Block) -> Result<Option<Self>> {
        Ok(Some(match node.builtin() {
            FILE => return Self::of_file(writer, node),
            DOCKER => Self::Docker,
            "loki.source.syslog" => Self::Syslog {
                settings: writer.body(node, block, &OF_THE_HOST)?,
                ends_with_null: block.block("raw_format_options").is_some_and(|options| {
                    options.bool("use_null_terminator_delimiter") == Some(true)
                }),
            },
            "loki.source.gelf" => Self::Gelf { settings: writer.body(node, block, &OF_THE_HOST)? },
            "otelcol.receiver.filelog" => {
                let first = node.value("include").and_then(|paths| paths.items().first()?.text());
                Self::OtelFile {
                    settings: writer.body(node, block, &OF_THE_HOST)?,
                    path: first.unwrap_or("/sample.log").to_owned(),
                }
            }
            "otelcol.receiver.tcplog" | "otelcol.receiver.syslog" => {
                let without = [&OF_THE_HOST[..], &["tcp", "udp", "async"]].concat();
                let socket = ["tcp", "udp"].into_iter().find_map(|it| Some((it, node.block(it)?)));
                let socket = match socket {
                    Some((name, socket)) => Some((name, writer.body(node, socket, &without)?)),
                    None => None,
                };
                Self::OtelSocket { settings: writer.body(node, block, &without)?, block: socket }
            }
            _ => return Ok(None),
        }))
    }

    fn of_file(writer: &mut Writer, node: Node) -> Result<Option<Self>> {
        let encoding = node.text("encoding").map(str::to_uppercase);
        let decompression =
            node.block("decompression").filter(|block| block.bool("enabled") != Some(false));
        if matches!(encoding.as_deref(), Some("" | "UTF-8")) && decompression.is_none() {
            return Ok(None);
        }
        let mut settings = String::new();
        if let Some(attribute) = node.attribute("encoding") {
            settings += &format!("encoding = {}\n", writer.expression(node, attribute)?);
        }
        if let Some(block) = decompression {
            let body = writer.body(node, block, &["initial_delay"])?;
            settings += &format!("decompression {{\n{body}}}\n");
        }
        let (encoding, is_compressed) = (encoding.unwrap_or_default(), decompression.is_some());
        Ok(Some(Self::File { settings, encoding, is_compressed }))
    }

    /// Whether it is sent each line as a message, while the pipeline runs. The others decode the
    /// whole sample beforehand.
    pub fn takes_messages(&self) -> bool {
        matches!(self, Self::Syslog { .. } | Self::Gelf { .. } | Self::Docker)
    }
}
