//! Which proxy Alloy uses, by the rules of Go's `httpproxy`.

use std::net::IpAddr;

use alloy_host_diagnostic::secret::Secret;
use ureq::http::Uri;

/// The variable that applies to `url`, and its value. `variable` is Alloy's environment, not ours.
pub fn from_environment(
    url: &Secret,
    variable: &dyn Fn(&str) -> Option<Secret>,
) -> Option<(&'static str, Secret)> {
    let first = |names: [&'static str; 2]| {
        names.into_iter().find_map(|name| {
            Some((name, variable(name).filter(|value| !value.expose().is_empty())?))
        })
    };
    let exceptions = first(["NO_PROXY", "no_proxy"]);
    if is_exempt(url, exceptions.as_ref().map_or("", |(_, list)| list.expose())) {
        return None;
    }
    match url.expose().parse::<Uri>().ok()?.scheme_str()? {
        "https" => first(["HTTPS_PROXY", "https_proxy"]),
        _ => first(["HTTP_PROXY", "http_proxy"]),
    }
}

/// Whether `url` is on loopback, or in a comma-separated list of names, addresses and networks.
pub fn is_exempt(url: &Secret, list: &str) -> bool {
    let Ok(uri) = url.expose().parse::<Uri>() else { return false };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_ascii_lowercase();
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
    is_loopback(&host)
        || list.to_ascii_lowercase().split(',').any(|entry| matches(entry.trim(), &host, port))
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn matches(entry: &str, host: &str, port: u16) -> bool {
    if let Some((network, bits)) = entry.split_once('/') {
        return is_within(host, network, bits).unwrap_or(false);
    }
    // The colons of a bare IPv6 address don't start a port.
    let with_port = if entry.parse::<IpAddr>().is_ok() { None } else { entry.rsplit_once(':') };
    let name = match with_port {
        Some((name, only)) if only.parse() == Ok(port) => name.trim_matches(['[', ']']),
        Some(_) => return false,
        None => entry,
    };
    match name.strip_prefix('*').unwrap_or(name) {
        "" => name == "*",
        below if below.starts_with('.') => host.ends_with(below),
        name => host == name || host.ends_with(&format!(".{name}")),
    }
}

fn is_within(host: &str, network: &str, bits: &str) -> Option<bool> {
    let common = match (host.parse().ok()?, network.parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(common >= bits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_are_read_as_go_reads_them() {
        for (url, list, exempt) in [
            ("https://a.example/x", "", false),
            ("https://localhost/x", "", true),
            ("https://[::1]:9/x", "", true),
            ("https://a.example", "*", true),
            ("https://a.example", "other, EXAMPLE", true),
            ("https://anexample", "example", false),
            ("https://example", ".example", false),
            ("https://a.example", "*.example", true),
            ("https://a.example", "a.example:443", true),
            ("https://a.example", "a.example:80", false),
            ("https://192.0.2.7", "192.0.2.0/24", true),
            ("https://192.0.2.7", "192.0.2.128/25", false),
            ("https://[2001:db8::1]", "2001:db8::1", true),
        ] {
            assert_eq!(is_exempt(&Secret::new(url), list), exempt, "{url} in {list}");
        }
    }
}
