//! Whether the deCDN node's own config agrees with Alloy's, where Alloy scrapes a node.

use super::link::{Link, State};
use super::survey::Survey;
use super::transport::parse_url;
use crate::converge::Request;
use crate::converge::node::{self, Node};
use crate::diagnostic::Level;
use crate::host::files;

/// What we and the old role both call the node's scrape.
const SCRAPE: &str = "prometheus.scrape.decdn_node";

/// Each link with the name of its signal.
pub fn examine(survey: &Survey) -> Option<[(&'static str, Link); 2]> {
    let scrape = survey.paths.get("metrics")?.sources.iter().find(|source| source.id == SCRAPE)?;
    let port = parse_url(scrape.targets.first()?)?.port_u16()?;
    // The stored spec, if there is one, knows where the node's config is.
    let assignments = [("node_enabled", "true".into()), ("metrics_port", port.to_string())];
    let assignments = assignments.map(|(key, value)| (key.to_owned(), value)).to_vec();
    let request = Request { assignments, forced: Some(true), ..Request::default() };
    let mut spec = request.check().ok()?.spec;
    let seen = Node::observe(&spec);
    // Without it, a missing endpoint is a fault, and not something that `apply` is about to add.
    let path = spec.node_config.take();
    let path = path.as_deref().unwrap_or(node::USUAL_PATH);
    let (of_port, others): (Vec<_>, Vec<_>) = (seen.wiring(&spec, Level::Error).into_iter())
        .partition(|finding| finding.message.contains("`metrics_port`"));
    let link = |findings: Vec<_>, detail: String| match findings.into_iter().next() {
        Some(finding) => Link::found("wiring", path, finding),
        None if files::text(path).is_some() => Link::new("wiring", path, State::Ok, detail),
        None => {
            Link::new("wiring", path, State::Unchecked, "it is missing, or only root can read it")
        }
    };
    Some([
        ("metrics", link(of_port, format!("agrees with the scrape of port {port}"))),
        ("traces", link(others, "sends traces to Alloy's receiver".into())),
    ])
}
