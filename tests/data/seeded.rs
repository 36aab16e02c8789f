//! Log lines with a credential and without, made from `fixtures/redaction` with a fixed seed.

use fastrand::Rng;

const SECRETS: &str = include_str!("../../fixtures/redaction/secrets.txt");
const ORDINARY: &str = include_str!("../../fixtures/redaction/ordinary.txt");

const HEX: &str = "0123456789abcdef";
const ALNUM: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const KINDS: [&str; 11] = [
    "alnum", "hex", "hash", "address", "base64", "pem", "password", "words", "uuid", "number",
    "newline",
];

pub struct Case {
    pub pattern: &'static str,
    pub line: String,
    pub secret: Option<String>,
    pub is_json: bool,
}

impl Case {
    /// Half of a credential is too much.
    pub fn shows_in(&self, text: &str) -> bool {
        self.secret.iter().any(|secret| {
            let (front, back) = secret.split_at(secret.len() / 2);
            text.contains(front) || text.contains(back)
        })
    }
}

/// Each pattern `rounds` times: as it is, in logfmt, in JSON, and in JSON with Go's escapes.
pub fn cases(rounds: usize) -> Vec<Case> {
    let mut random = Rng::with_seed(20);
    let patterns = SECRETS.lines().chain(ORDINARY.lines()).filter(|line| !line.starts_with('#'));
    let mut all = Vec::new();
    for pattern in patterns.flat_map(|pattern| vec![pattern; rounds]) {
        let (text, secret) = fill(pattern, &mut random);
        let quoted = serde_json::to_string(&text).unwrap();
        let escaped =
            quoted.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
        let lines = [
            (text.replace('\n', " "), false),
            (format!("level=info msg={quoted} try=2"), false),
            (format!(r#"{{"level":"info","msg":{quoted},"try":2}}"#), true),
            (format!(r#"{{"msg": {escaped}, "try": 2}}"#), true),
        ];
        all.extend(lines.map(|(line, is_json)| Case {
            pattern,
            line,
            secret: secret.clone(),
            is_json,
        }));
    }
    all
}

fn fill(pattern: &str, random: &mut Rng) -> (String, Option<String>) {
    let (mut text, mut secret) = (pattern.to_owned(), None);
    for kind in KINDS {
        // Only the first kind, as `<password>` is XML too.
        let place = format!("<{kind}>");
        if secret.is_none() && text.contains(&place) {
            let value = make(kind, random);
            text = text.replace(&place, &value);
            secret = Some(value);
        }
        text = text.replace(&format!("{{{kind}}}"), &make(kind, random));
    }
    (text, secret)
}

fn make(kind: &str, random: &mut Rng) -> String {
    let mut of = |letters: &str, length| -> String {
        (0..length).map(|_| char::from(letters.as_bytes()[random.usize(..letters.len())])).collect()
    };
    match kind {
        "alnum" => of(ALNUM, 32),
        "hex" => of(HEX, 32),
        "hash" => of(HEX, 64),
        "address" => of(HEX, 40),
        "base64" => of(&format!("{ALNUM}+/"), 43) + "=",
        "pem" => of(&format!("{ALNUM}+/"), 64),
        "password" => of(&format!("{ALNUM}!#$%&*+,-./:;?@^_~"), 14),
        "words" => Vec::from_iter((0..12).map(|_| of(&ALNUM[26..52], 6))).join(" "),
        "uuid" => [8, 4, 4, 4, 12].map(|length| of(HEX, length)).join("-"),
        "number" => of("123456789", 7),
        _ => "\n".into(),
    }
}
