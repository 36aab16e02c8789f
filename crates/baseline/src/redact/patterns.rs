//! Where a key can be in a URL, in each spelling: plain, with JSON's escapes, percent-encoded, and
//! as Rust prints a `Url`. A host is kept only where no reading of the URL makes it a secret.
//!
//! The patterns are Go's, and have no groups of their own.

/// One way to find a secret. What stands before and after it stays.
pub struct Form {
    pub before: String,
    pub secret: String,
    pub after: String,
}

pub struct Pass {
    /// A quick pattern that every match holds.
    pub hint: &'static str,
    pub forms: Vec<Form>,
    pub replacement: &'static str,
}

/// A URL ends at a blank or a quote. Backslashes go or stay with what follows them, so that JSON
/// stays JSON, within JSON too.
const CHAR: &str = r#"(?:\\*[^\s"\\])"#;
const END: &str = r#"\\*(?:[\s"]|$)"#;
/// What may follow a URL and can't be a key: punctuation, and fields such as `,status=500`.
const TAIL: &str =
    r"(?:[)\]}>',;:.]|[,;][a-z_]{1,16}=(?:\d{1,4}(?:\.\d{1,3})?[a-z]{0,2}|true|false))*";

const COLON: &str = r"(?::|\\+u003[Aa]|%(?:25)*3[Aa])";
const SLASH: &str = r"(?:\\*/|\\+u002[Ff]|%(?:25)*2[Ff])";
const AT: &str = r"(?:@|\\+u0040|%(?:25)*40)";
/// The code of anything but `/`, `?` and `#`, which end the part that holds user and host.
const NO_DELIMITER: &str = r"(?:[014-9A-Fa-f][0-9A-Fa-f]|2[0-24-9A-Ea-e]|3[0-9A-Ea-e])";
/// A blank, which `{:#?}` makes a line break and JSON an escape.
const BLANK: &str = r"(?:\s|\\+n)";

/// In the order in which they must run.
pub fn passes() -> [Pass; 3] {
    let start = format!("{COLON}{SLASH}{{2}}");
    let after_user = format!("{start}(?:<redacted>{AT})?");
    let (hint, replacement) = (r"@|%(?:25)*40|u0040|Url \{", "<redacted>");
    let login = rust_fields(
        |quote| format!(r#"(?:username: {quote}[^"\\]|password: Some\({BLANK}*{quote})"#),
        &format!(",{BLANK}+host: "),
    );
    let path = rust_fields(|quote| format!("path: {quote}"), &format!(r"{BLANK}+\}}"));
    [
        Pass { hint, replacement, forms: users().into_iter().chain(login).collect() },
        Pass {
            hint,
            replacement,
            forms: doubtful_hosts(&after_user).into_iter().chain(path).collect(),
        },
        Pass {
            hint: r"//|\\/|%2[Ff5]|u002[Ff]",
            replacement: "/<redacted>",
            forms: vec![after_host(&after_user)],
        },
    ]
}

/// The user and the password. In a plain URL `%2F` is data, and in an encoded one it is a slash.
fn users() -> [Form; 2] {
    let slash = r"(?:\\*/|\\+u002[Ff])";
    // `user:pass/word@host`: with letters for a port, what stands first can't be the host.
    let no_host = format!(r#"[^\s"\\/?#@\[:]*:\d*[A-Za-z][^\s"\\/?#@]*(?:{slash}|[?#]){CHAR}*?"#);
    [
        Form {
            before: format!(r"(?::|\\u003[Aa]){slash}{{2}}"),
            secret: format!(r#"(?:{no_host})?(?:[^\s"\\/?#]|\\+u00{NO_DELIMITER})+"#),
            after: r"(?:@|\\+u0040)".into(),
        },
        Form {
            before: r"(?:%3[Aa](?:\\*/|%2[Ff]){2}|:%2[Ff]%2[Ff])".into(),
            secret: format!(r#"(?:[^\s"\\/?#%]|%{NO_DELIMITER})+"#),
            after: "(?:@|%40)".into(),
        },
    ]
}

/// An `@` that is left may end a login with a slash in it. Unless what stands first has a dot, as a
/// host's name has, all goes. So it does for a login that is encoded twice.
fn doubtful_hosts(after_user: &str) -> [Form; 2] {
    let form = |before: &str, up_to_at: String| Form {
        before: before.to_owned(),
        secret: format!("{up_to_at}{CHAR}*?"),
        after: format!("{TAIL}{END}"),
    };
    [
        form(after_user, format!(r#"[^\s"\\.<]*(?:(?:[:/?#%]|\\+[^\s"\\]){CHAR}*)?{AT}"#)),
        form("%(?:25)+2[Ff]%(?:25)+2[Ff]", format!("{CHAR}*%(?:25)+40")),
    ]
}

/// The path, the query and the fragment, and a port that is no port.
fn after_host(after_user: &str) -> Form {
    let host = r#"(?:\[[^\]\s"\\/]*\]|[^\s"\\\[])*?"#;
    let first = r#"(?:/<redacted>|[/?#%]|\\+[^\s"\\]|[;&]\w|:\d*[A-Za-z_]|:\d{6})"#;
    Form {
        before: format!(r"{after_user}{host}(?:{COLON}\d{{1,5}})?"),
        secret: format!("{first}{CHAR}*?"),
        after: format!("{TAIL}{END}"),
    }
}

/// The fields of `Url { ... }` from `first` up to `next`, or to the end of a line that is cut short.
/// Within a JSON string their quotes are escaped, and a bare quote ends that string.
fn rust_fields(first: fn(quote: &str) -> String, next: &str) -> [Form; 2] {
    let form = |secret: String, end: &str| Form {
        before: r"Url \{[^{}]*?".into(),
        secret,
        after: format!("(?:{next}|{end})"),
    };
    [
        form(format!(r#"{}(?:[^"\\]|\\.)*?"#, first(r#"\\+""#)), r#""|\\?$"#),
        form(format!(r"{}[\s\S]*?", first("\"")), "$"),
    ]
}
