//! URLs and `host:port` pairs, taken apart as far as the rules need.

use std::net::IpAddr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address<'a> {
    /// Empty without `://`.
    pub scheme: &'a str,
    /// `user:password`, or empty.
    pub login: &'a str,
    /// An IPv6 address has no brackets here.
    pub host: &'a str,
    pub port: Option<u16>,
    /// It does not include the query.
    pub path: &'a str,
    /// The host and the port, as written.
    place: &'a str,
}

impl<'a> Address<'a> {
    pub fn parse(text: &'a str) -> Self {
        // Several rules read every address, so each search is for a byte.
        let end = first(text, |byte| matches!(byte, b':' | b'/' | b'?' | b'=')).unwrap_or(0);
        let (scheme, rest) =
            text[end..].strip_prefix("://").map_or(("", text), |rest| (&text[..end], rest));
        let rest = &rest[..memchr::memchr2(b'?', b'#', rest.as_bytes()).unwrap_or(rest.len())];
        let (authority, path) =
            rest.split_at(first(rest, |byte| byte == b'/').unwrap_or(rest.len()));
        let (login, place) = split_last(authority, b'@').unwrap_or(("", authority));
        let has_port = |(host, _): &(&str, &str)| {
            host.ends_with(']') || first(host, |byte| byte == b':').is_none()
        };
        let (host, port) = split_last(place, b':').filter(has_port).unwrap_or((place, ""));
        let host = host.trim_start_matches('[').trim_end_matches(']');
        Self { scheme, login, host, port: port.parse().ok(), path, place }
    }

    /// Whether a port or a path may yet follow, in a part that is known only at run time.
    pub fn is_open_ended(&self) -> bool {
        self.path.is_empty() && self.place.ends_with(super::UNKNOWN)
    }

    /// What is written after the host's colon, whether it is a port or not.
    pub fn port_text(&self) -> Option<&'a str> {
        let (host, port) = split_last(self.place, b':')?;
        (host.ends_with(']') || !host.contains(':')).then_some(port)
    }

    pub fn has_scheme(&self, scheme: &str) -> bool {
        self.scheme.eq_ignore_ascii_case(scheme)
    }
}

fn first(text: &str, is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    text.bytes().position(is_wanted)
}

fn split_last(text: &str, sign: u8) -> Option<(&str, &str)> {
    let at = text.bytes().rposition(|byte| byte == sign)?;
    Some((&text[..at], &text[at + 1..]))
}

pub fn is_loopback(host: &str) -> bool {
    let name = host.trim_end_matches('.');
    let last_word = split_last(name, b'.').map_or(name, |(_, word)| word);
    last_word.eq_ignore_ascii_case("localhost")
        || name.eq_ignore_ascii_case("ip6-localhost")
        || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

/// The name under which a container reaches the machine that it runs on.
pub const DOCKER_HOST: &str = "host.docker.internal";

pub fn is_kubernetes_service(host: &str) -> bool {
    [".svc", ".svc.cluster.local"].iter().any(|end| host.trim_end_matches('.').ends_with(end))
}

/// Whether listening on this host means listening on every interface.
pub fn is_wildcard(host: &str) -> bool {
    host.is_empty() || host.parse::<IpAddr>().is_ok_and(|address| address.is_unspecified())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_taken_apart() {
        let parts = |text| {
            let Address { scheme, login, host, port, path, .. } = Address::parse(text);
            (scheme, login, host, port, path)
        };
        assert_eq!(parts("https://a:b@[::1]:9/c?d=/e"), ("https", "a:b", "::1", Some(9), "/c"));
        assert_eq!(parts(":4317"), ("", "", "", Some(4317), ""));
        assert_eq!(parts("[::]"), ("", "", "::", None, ""));
        assert_eq!(parts("h/probe?target=http://x"), ("", "", "h", None, "/probe"));
    }

    #[test]
    fn a_name_that_only_starts_like_loopback_is_not() {
        assert!(["127.0.0.2", "::1", "LocalHost", "::ffff:127.0.0.1"].into_iter().all(is_loopback));
        assert!(!["127.example.com", "localhost.example.com", ""].into_iter().any(is_loopback));
    }
}
