//! URLs and addresses.

use super::{Flaw, Verdict, is_digits, is_made_of, unless};

/// As Go's `url.Parse`, which takes much that is no address of a server.
pub fn url(text: &str) -> Verdict {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    unless(
        !text.bytes().any(|byte| byte.is_ascii_control()),
        "holds a line break or a control character",
        "remove it",
    )?;
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    let text = text.split('?').next().unwrap_or(text);
    let rest = match text.split_once(':') {
        Some((scheme, rest)) if is_scheme(scheme) && !rest.starts_with('/') => "",
        Some((scheme, rest)) if is_scheme(scheme) => rest,
        Some((front, _)) if !front.contains('/') => {
            return Err(Flaw(
                "is not a URL, as it does not start with a scheme",
                "start it with `https://` or `http://`",
            ));
        }
        _ => text,
    };
    let is_escape = |after: &str| {
        after
            .as_bytes()
            .first_chunk()
            .is_some_and(|pair: &[u8; 2]| pair.iter().all(u8::is_ascii_hexdigit))
    };
    let escapes_hold = [rest, fragment].iter().all(|part| part.split('%').skip(1).all(is_escape));
    unless(escapes_hold, "holds a `%` that starts no escape", "write a percent sign as `%25`")?;
    rest.strip_prefix("//").map_or(Ok(()), |rest| authority(rest.split('/').next().unwrap_or(rest)))
}

fn authority(text: &str) -> Verdict {
    let (user, host) = text.rsplit_once('@').unwrap_or(("", text));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:%@".contains(&byte);
    unless(
        user.bytes().all(is_plain),
        "holds a user or a password with signs that a URL can't hold",
        "move them to a `basic_auth` block",
    )?;
    let port =
        host.rsplit(']').next().and_then(|end| end.rsplit_once(':')).map_or("", |(_, port)| port);
    unless(
        port.bytes().all(|byte| byte.is_ascii_digit()),
        "has a port that is not a number",
        "write digits after the colon; for a variable, join `sys.env(\"NAME\")` with `+`",
    )?;
    let is_zone_or_utf8 =
        |after: &str| after.starts_with("25") || after.as_bytes().first() >= Some(&b'8');
    let host_holds = host.split('%').skip(1).all(is_zone_or_utf8)
        && host.bytes().all(|byte| is_plain(byte) || !byte.is_ascii() || b"[]<>\"".contains(&byte));
    unless(
        host_holds,
        "has a host with a blank or a sign that no host has",
        "correct the host; for a variable, join `sys.env(\"NAME\")` with `+`",
    )
}

pub fn http_url(text: &str) -> Verdict {
    url(text)?;
    let is_http = |(scheme, rest): (&str, &str)| {
        ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
            && !rest.is_empty()
            && !rest.starts_with('/')
    };
    unless(
        text.split_once("://").is_some_and(is_http),
        "is not the URL of a web server",
        "start it with `https://` or `http://`, and a host",
    )
}

pub fn host_and_port(text: &str) -> Verdict {
    const HELP: &str = "write it as `host:port`, such as \"127.0.0.1:4317\" or \"[::1]:4317\"";
    unless(!text.contains('/'), "takes an address, without a scheme or a path", HELP)?;
    let Some((host, port)) = text.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) else {
        return unless(text.is_empty(), "lacks a host or a port", HELP);
    };
    // Another rule explains a variable that is never expanded.
    unless(
        !host.contains(':') || host.starts_with('[') || text.contains("${"),
        "has too many colons",
        HELP,
    )?;
    unless(!port.parse::<u64>().is_ok_and(|port| port > 65535), "has a port above 65535", HELP)?;
    // A port may be the name of a service.
    let is_port = is_digits(port.trim_start_matches('+'))
        || is_made_of(port, "-") && !port.starts_with(|first: char| first.is_ascii_digit());
    unless(
        is_port || port.starts_with(['$', '-']) || text.contains("${"),
        "has a port that is not a number",
        HELP,
    )?;
    let is_host = host.starts_with('[') && host.ends_with(']') || is_made_of(host, "-_.");
    let problem = "has a host with a blank or a sign that no host has";
    unless(is_host || !host.is_ascii() || text.contains(['$', '<']), problem, HELP)
}

pub fn host_alone(text: &str) -> Verdict {
    let is_host = text.matches(':').count() != 1 && !text.contains('/');
    unless(
        is_host,
        "takes a host alone, without a scheme or a port",
        "put the port in `listen_port`",
    )
}

/// A URL, or one without its `http://`.
pub fn server(text: &str) -> Verdict {
    if text.contains("://") { url(text) } else { url(&format!("http://{text}")) }
}

/// As Go's `url.ParseRequestURI`.
pub fn request_url(text: &str) -> Verdict {
    url(text)?;
    let is_whole = text.starts_with('/') || text.contains(':');
    unless(is_whole, "is not a URL", "start it with `https://` or `http://`, and a host")
}

pub fn url_with_host(text: &str) -> Verdict {
    url(text)?;
    let has_host = text.split_once("://").is_some_and(|(_, rest)| !rest.starts_with('/'));
    unless(has_host, "is not a URL", "start it with `https://` or `http://`, and a host")
}

/// A pattern of Go's `http.ServeMux`.
pub fn route(text: &str) -> Verdict {
    let is_plain = !text.contains([' ', '{']) || text.contains("/{") || text.contains(" /");
    unless(
        text.is_empty() || text.contains('/') && is_plain,
        "is not a path",
        "write one such as \"/v1/traces\"",
    )
}

pub fn header_name(text: &str) -> Verdict {
    unless(!text.is_empty(), "is empty", "give the header a name").and(http_token(text))
}

/// An HTTP method, or a header's name.
pub fn http_token(text: &str) -> Verdict {
    let is_token = is_made_of(text, "!#$%&'*+-.^_`|~");
    unless(is_token, "holds a blank or a sign that HTTP does not allow there", "remove it")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each verdict is that of Go 1.26's `url.Parse`.
    #[test]
    fn a_url_is_refused_just_when_go_refuses_it() {
        let taken = [
            "localhost:3100/x",
            "${URL}",
            "http://h/a b",
            "http://h/?a=%zz",
            "http://<host>:80",
            "http://[::1]:80",
            "http://h:/x",
            "/a:b",
            "http://a_b/",
            "http:///a",
            "mailto:%zz",
            "unix:///var/run/docker.sock",
        ];
        let refused = [
            "127.0.0.1:3100/x",
            "http://h:${P}/x",
            "http://${H}/x",
            " http://h",
            "http://h/%zz",
            "http://u:p#ss@h/",
            "http://u:p^@h",
            "http://<host>:<port>",
            "http://h ",
            "//h:x",
            "http://u:é@h",
        ];
        taken.into_iter().for_each(|text| assert_eq!(url(text), Ok(()), "{text}"));
        refused.into_iter().for_each(|text| assert!(url(text).is_err(), "{text}"));
    }
}
