//! Nothing listens off loopback, but what `allow_listeners` names.

use std::net::SocketAddr;

use alloy_host_desired::{Listener, is_allowed, with_more};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_model::flow;
use alloy_host_model::needs::Needs;

use super::MissingGrant;
use crate::spec::Spec;

pub fn gate(spec: &Spec, needs: &Needs) -> Vec<Diagnostic> {
    let allowed = spec.allowed_listeners();
    let (mut refused, mut addresses) = (Vec::new(), Vec::new());
    for need in &needs.listeners {
        if let Some(address) = address_to_allow(&need.what, &allowed) {
            refused.push(need);
            addresses.push(address);
        }
    }
    let key = with_more("allow_listeners", &allowed, addresses);
    let mut found = Vec::new();
    for need in refused {
        let place = match need.what.host.as_deref() {
            Some(host) if !flow::address::is_wildcard(host) => host,
            _ => "every interface",
        };
        let message = format!("`{}` opens {} on {place}", need.component, need.what);
        let help = format!("set `key:{key}`, or bind it to 127.0.0.1");
        found.push(need.locate(Diagnostic::error(code::NOT_LOOPBACK, message).help(help)));
    }
    if let Some(lock) = &needs.admin_lock {
        let message =
            "this shuts our checks out of Alloy's admin server, so no start could be verified";
        let help = "remove it, keep `key:server_http_addr` on loopback, and put a proxy in front for others";
        found.push(lock.locate(Diagnostic::error(code::INVALID_VALUE, message).help(help)));
    }
    found
}

/// A listener on a host name is left out, as only the operator knows its address.
pub fn missing_grants(spec: &Spec, needs: &Needs) -> Vec<MissingGrant> {
    let allowed = spec.allowed_listeners();
    let addresses = needs.listeners.iter().filter_map(|it| address_to_allow(&it.what, &allowed));
    let addresses = addresses.filter(|address| address.parse::<SocketAddr>().is_ok());
    addresses.map(|item| MissingGrant { key: "allow_listeners", item }).collect()
}

/// What `allow_listeners` lacks for this listener. An address that is known only at run time is left
/// to the check of Alloy's sockets.
fn address_to_allow(listener: &flow::Listener, allowed: &[SocketAddr]) -> Option<String> {
    let (host, port) = (listener.host.as_ref()?, listener.port?);
    if listener.is_loopback() {
        return None;
    }
    match Listener::from(listener.clone()).address {
        Some(address) if is_allowed(address, allowed) => None,
        Some(address) => Some(address.to_string()),
        None if allowed.iter().any(|address| address.port() == port) => None,
        None => Some(format!("ADDRESS_OF_{host}:{port}")),
    }
}
