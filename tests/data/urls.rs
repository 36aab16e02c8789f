//! Log lines with a key somewhere in a URL, in each spelling.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What RFC 3986 allows in a user or a password, and in the later parts.
const LOGIN_TEXT: &str = r"([a-z0-9]{1,4}|[-._~!$&'()*+,;=]|%2F|%40|%20){0,3}";
const PATH_TEXT: &str = r"([a-z0-9]{1,4}|[-._~!$&'()*+,;=:@/]|%2F|%20|ops@example\.org){0,4}";
const KEY: &str = "[A-Za-z0-9_-]{24}|[0-9a-f]{32}|[0-9]{20}|[a-z]{20}";

pub struct Planted {
    pub key: String,
    /// It starts with the number of its case.
    pub line: String,
    pub is_json: bool,
}

#[derive(Debug)]
struct Url {
    scheme: &'static str,
    host: &'static str,
    port: Option<u16>,
    /// The user, password, path, query and fragment.
    parts: [Option<String>; 5],
}

impl Url {
    fn plain(&self) -> String {
        let Self { scheme, host, port, parts: [user, password, path, query, fragment] } = self;
        let after = |mark: &str, part: &Option<String>| {
            part.as_ref().map_or(String::new(), |it| [mark, it].concat())
        };
        let login = after("", user) + &after(":", password);
        let at = if login.is_empty() { "" } else { "@" };
        let port = after(":", &port.map(|port| port.to_string()));
        let rest = after("/", path) + &after("?", query) + &after("#", fragment);
        format!("{scheme}://{login}{at}{host}{port}{rest}")
    }

    /// As the `url` crate's `Debug` prints it.
    fn debug(&self) -> String {
        let Self { scheme, host, port, parts: [user, password, path, query, fragment] } = self;
        let (user, path) = (user.as_deref().unwrap_or(""), path.as_deref().unwrap_or(""));
        format!(
            "Url {{ scheme: {scheme:?}, cannot_be_a_base: false, username: {user:?}, \
             password: {password:?}, host: Some(Domain({host:?})), port: {port:?}, \
             path: \"/{path}\", query: {query:?}, fragment: {fragment:?} }}"
        )
    }
}

fn url_with_key() -> impl Strategy<Value = (Url, String)> {
    let part = |text| proptest::option::weighted(0.4, text);
    let parts = [LOGIN_TEXT, LOGIN_TEXT, PATH_TEXT, PATH_TEXT, PATH_TEXT].map(part);
    let hosts = select(&["rpc.example.com", "localhost", "10.0.0.7", "[2001:db8::1]", "node-1"]);
    let start = (select(&["https", "http", "wss"]), hosts, proptest::option::of(1..=u16::MAX));
    (start, parts, 0..5_usize, KEY, [LOGIN_TEXT; 2], [PATH_TEXT; 2]).prop_map(
        |((scheme, host, port), mut parts, place, key, in_login, in_path)| {
            let [before, after] = if place < 2 { in_login } else { in_path };
            parts[place] = Some(format!("{before}{key}{after}"));
            (Url { scheme, host, port, parts }, key)
        },
    )
}

/// The same `count` URLs on each run, each in every spelling.
pub fn planted(count: usize) -> Vec<Planted> {
    let frames = ["GET {} failed", "url={},status=500", "for url ({})", "url=\"{}\" try=2", "{}"];
    let (strategy, mut runner) =
        ((url_with_key(), select(frames.to_vec())), TestRunner::deterministic());
    let mut all = Vec::new();
    for _ in 0..count {
        let ((url, key), frame) = strategy.new_tree(&mut runner).unwrap().current();
        let encoded = utf8_percent_encode(&url.plain(), RESERVED).to_string();
        let [plain, encoded, debug] =
            [url.plain(), encoded, url.debug()].map(|url| frame.replace("{}", &url));
        let as_json = |text: &str| serde_json::to_string(text).unwrap();
        let in_json = [
            as_json(&plain),
            as_json(&plain).replace('/', r"\/"),
            as_json(&plain).replace('/', r"\u002F").replace('&', r"\u0026"),
            as_json(&encoded),
            as_json(&debug),
        ];
        for text in [plain, encoded, debug] {
            let line = format!("case {}: {text}", all.len());
            all.push(Planted { key: key.clone(), line, is_json: false });
        }
        for text in in_json {
            let line = format!(r#"{{"id":"case {}:","message":{text},"try":2}}"#, all.len());
            all.push(Planted { key: key.clone(), line, is_json: true });
        }
    }
    all
}
