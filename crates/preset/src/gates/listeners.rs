//! Nothing listens off loopback, but what `allow_listeners` names.

use alloy_host_desired::{Listener, is_allowed};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_model::flow;
use alloy_host_model::needs::{Need, Needs};

use super::with_more;
use crate::spec::Spec;

/// An address that is known only at run time is left to the check of Alloy's sockets.
pub fn gate(spec: &Spec, needs: &Needs) -> Vec<Diagnostic> {
    let allowed = spec.allowed_listeners();
    let refused = |need: &Need<flow::Listener>| {
        let flow::Listener { host, port, .. } = &need.what;
        let (host, port) = host.as_ref().zip(*port).filter(|_| !need.what.is_loopback())?;
        match Listener::from(need.what.clone()).address {
            Some(address) => (!is_allowed(address, &allowed)).then(|| address.to_string()),
            None => allowed
                .iter()
                .all(|it| it.port() != port)
                .then(|| format!("ADDRESS_OF_{host}:{port}")),
        }
    };
    let refusals: Vec<_> =
        needs.listeners.iter().filter_map(|it| Some((it, refused(it)?))).collect();
    let key = with_more("allow_listeners", &allowed, refusals.iter().map(|(_, it)| it.clone()));
    let refusal = |(need, _): &(&Need<flow::Listener>, _)| {
        let place = match need.what.host.as_deref() {
            Some(host) if !flow::address::is_wildcard(host) => host,
            _ => "every interface",
        };
        let message = format!("`{}` opens {} on {place}", need.component, need.what);
        let help = format!("set `{key}`, or bind it to 127.0.0.1");
        need.locate(Diagnostic::error(code::NOT_LOOPBACK, message).help(help))
    };
    refusals.iter().map(refusal).chain(needs.admin_lock.as_ref().map(locked_out)).collect()
}

fn locked_out(lock: &Need<()>) -> Diagnostic {
    let message =
        "this shuts our checks out of Alloy's admin server, so no start could be verified";
    let help =
        "remove it, keep `server_http_addr` on loopback, and put a proxy in front for others";
    lock.locate(Diagnostic::error(code::INVALID_VALUE, message).help(help))
}
