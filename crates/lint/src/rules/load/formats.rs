//! Small grammars of strings. Each refuses only what Alloy's own parser of it surely does.

/// What is wrong, to follow the argument's name, and what to do.
#[derive(Debug, PartialEq)]
pub struct Flaw(pub &'static str, pub &'static str);

type Verdict = Result<(), Flaw>;

fn unless(is_fine: bool, problem: &'static str, help: &'static str) -> Verdict {
    if is_fine { Ok(()) } else { Err(Flaw(problem, help)) }
}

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
    let host_holds =
        host.bytes().all(|byte| is_plain(byte) || !byte.is_ascii() || b"[]<>\"".contains(&byte));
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
    unless(!port.parse::<u64>().is_ok_and(|port| port > 65535), "has a port above 65535", HELP)
}

pub fn host_alone(text: &str) -> Verdict {
    let is_host = text.matches(':').count() != 1 && !text.contains('/');
    unless(
        is_host,
        "takes a host alone, without a scheme or a port",
        "put the port in `listen_port`",
    )
}

pub fn uuid(text: &str) -> Verdict {
    let digits =
        text.strip_prefix("urn:uuid:").unwrap_or(text).bytes().filter(u8::is_ascii_hexdigit);
    unless(
        digits.count() >= 32,
        "is not a UUID",
        "use the ID that Azure shows, of the form 8-4-4-4-12 hex digits",
    )
}

pub fn octal_mode(text: &str) -> Verdict {
    let is_mode = u32::from_str_radix(text, 8).is_ok_and(|mode| mode <= 0o777);
    unless(is_mode, "is not a file mode", "write it in octal, such as \"0750\"")
}

pub fn mysql_dsn(text: &str) -> Verdict {
    let help = "write it as `user:password@(host:3306)/`";
    unless(text.is_empty() || text.contains('/'), "lacks the `/` before the database's name", help)
}

/// The pattern language of LogQL: text, with `<name>` and `<_>` between.
pub fn loki_pattern(text: &str) -> Verdict {
    let (mut names, mut follows_capture) = (rustc_hash::FxHashSet::default(), false);
    for part in text.split('<').skip(1) {
        let capture = part.split_once('>').filter(|(name, _)| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        });
        if let Some((name, _)) = capture {
            unless(
                !follows_capture,
                "has two captures with nothing between them",
                "put the text that parts them in between",
            )?;
            unless(
                name == "_" || names.insert(name),
                "has two captures of one name",
                "rename one, or write `<_>` to skip it",
            )?;
        }
        follows_capture = capture.is_some_and(|(_, after)| after.is_empty());
    }
    unless(!names.is_empty(), "captures nothing", "name a part of the line, as in `<method> <_>`")
}

/// Go writes a layout as one fixed moment in 2006, not with letters or with any other date.
pub fn go_time_layout(text: &str) -> Verdict {
    const NAMES: &str = "ANSIC UnixDate RubyDate RFC822 RFC822Z RFC850 RFC1123 RFC1123Z RFC3339 \
                         RFC3339Nano Unix UnixMs UnixUs UnixNs";
    const FOREIGN: [&str; 7] = ["YYYY", "yyyy", "HH", ":mm", "SSS", "%Y", "%d"];
    let is_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && text.starts_with(char::is_alphabetic);
    let is_other_year =
        |digits: &str| digits.len() == 4 && ("2007".."2100").contains(&digits) || digits == "1970";
    let is_layout = if is_word {
        NAMES.split(' ').any(|name| name == text)
            || text.starts_with("Jan")
            || text.starts_with("Mon")
    } else {
        text.contains(|sign: char| sign.is_ascii_digit())
            && !FOREIGN.iter().any(|letters| text.contains(letters))
            && !text.split(|sign: char| !sign.is_ascii_digit()).any(is_other_year)
    };
    unless(
        is_layout || text.is_empty(),
        "is not a time layout of Go's, so no timestamp will match it",
        "write the moment 2006-01-02T15:04:05Z07:00 as the logs would, or use a name such as \"RFC3339\" or \"UnixMs\"",
    )
}

pub fn journal_matches(text: &str) -> Verdict {
    let is_field = |name: &str| {
        !name.is_empty()
            && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
    };
    let all_hold = text
        .split_whitespace()
        .all(|word| word.split_once('=').is_some_and(|(name, _)| is_field(name)));
    unless(
        all_hold,
        "holds a word that is not `FIELD=value`",
        "write matches such as \"_SYSTEMD_UNIT=ssh.service PRIORITY=3\", with the fields in capitals",
    )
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
