//! Takes all but the scheme and the host out of URLs, since an RPC URL carries its provider's key.
//!
//! It knows each spelling: plain, with JSON's escapes, percent-encoded, and as Rust prints a `Url`.
//! A host is kept only where no reading of the URL makes it a secret.

use super::IF_URLS;
use super::pass::{Form, Hint, Pass, Search, hide, hints};

/// A URL ends at a blank, an escaped one too, or a quote. Backslashes go or stay with what follows
/// them, so that JSON stays JSON, within JSON too.
pub const CHAR: &str = r#"(?:\\*[^\s"\\])"#;
pub const END: &str = r#"(?:\\*(?:[\s"]|$)|\\+[nrt])"#;
/// What may follow a URL and can't be a key: punctuation, and fields such as `,status=500`.
const TAIL: &str =
    r"(?:[)\]}>',;:.]|[,;][a-z_]{1,16}=(?:\d{1,4}(?:\.\d{1,3})?[a-z]{0,2}|true|false))*";

pub const COLON: &str = r"(?::|\\+u003[Aa]|%(?:25)*3[Aa])";
pub const SLASH: &str = r"(?:\\*/|\\+u002[Ff]|%(?:25)*2[Ff])";
pub const AT: &str = r"(?:@|\\+u0040|%(?:25)*40)";
/// The code of anything but `/`, `?` and `#`, which end the part that holds user and host.
const NO_DELIMITER: &str = r"(?:[014-9A-Fa-f][0-9A-Fa-f]|2[0-24-9A-Ea-e]|3[0-9A-Ea-e])";
/// A blank, which `{:#?}` makes a line break and JSON an escape.
const BLANK: &str = r"(?:\s|\\+n)";

/// What shows that a URL is not spelt plainly.
pub fn escape_hints() -> Vec<Hint> {
    hints([r"\/", "%2F", "%2f", "%25", "%40", "u002F", "u002f", "u003A", "u003a", "u0040"], "")
}

/// The searches, in the order in which they must run.
pub fn searches() -> [Search; 2] {
    let after_user = |start: &str| format!("{start}(?:<redacted>{AT})?");
    let any_spelling = after_user(&format!("{COLON}{SLASH}{{2}}"));
    let login = rust_fields(
        |quote| format!(r#"(?:username: {quote}[^"\\]|password[:] Some\({BLANK}*{quote})"#),
        &format!(",{BLANK}+host: "),
    );
    let path = rust_fields(|quote| format!("path: {quote}"), &format!(r"{BLANK}+\}}"));
    let rest = |form| Pass { replacement: "/<redacted>", ..Pass::new(IF_URLS, vec![form]) };
    let unusual = Search::slow(
        [escape_hints(), hints(["Url {"], ""), hints(["://"], r#"[^\s"]*@"#)].concat(),
        vec![
            Pass::new(IF_URLS, [users(), login].concat()),
            Pass::new(IF_URLS, [doubtful_hosts(&any_spelling), path].concat()),
            rest(after_host(&any_spelling)),
        ],
    );
    // The first form is the second's commonest case, which it finds sooner.
    let simple = hide(r"[\w.-]+(?::\d{1,5})?", r"/[\w/.~=&?+-]*\w", "[ \"]");
    let passes = vec![rest(Form::After("://".into(), vec![simple, after_host(&after_user(""))]))];
    [unusual, Search::quick(hints(["://"], ""), passes)]
}

/// The pass for a series' label, which is cut where the secret starts.
pub fn in_label() -> Pass {
    let forms = vec![
        hide(":/{2}", r"[^\s/?#]+", r"@[\w.:\[\]-]*"),
        hide(":/{2}", r"[^\s/?#\[]*:\d*[A-Za-z]", ""),
        hide(r":/{2}[^\s/?#]*[/?#]", r"\S", ""),
        hide("%3[Aa]%2[Ff]%2[Ff]", r"\S", ""),
    ];
    Pass::new(IF_URLS, forms)
}

/// The user and the password. In a plain URL `%2F` is data, and in an encoded one it is a slash.
fn users() -> [Form; 2] {
    let slash = r"(?:\\*/|\\+u002[Ff])";
    // `user:pass/word@host`: with letters for a port, what stands first can't be the host.
    let no_host = format!(r#"[^\s"\\/?#@\[:]*:\d*[A-Za-z][^\s"\\/?#@]*(?:{slash}|[?#]){CHAR}*?"#);
    [
        Form::Hide {
            before: format!(r"(?::|\\u003[Aa]){slash}{{2}}"),
            secret: format!(r#"(?:{no_host})?(?:[^\s"\\/?#]|\\+u00{NO_DELIMITER})+"#),
            after: r"(?:@|\\+u0040)".into(),
        },
        Form::Hide {
            before: r"(?:%3[Aa](?:\\*/|%2[Ff]){2}|:%2[Ff]%2[Ff])".into(),
            secret: format!(r#"(?:[^\s"\\/?#%]|%{NO_DELIMITER})+"#),
            after: "(?:@|%40)".into(),
        },
    ]
}

/// An `@` that is left may end a login with a slash in it. Unless what stands first has a dot, as a
/// host's name has, all goes. So it does for a login that is encoded twice.
fn doubtful_hosts(after_user: &str) -> [Form; 2] {
    let form = |before: &str, up_to_at: String| Form::Hide {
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
    let first = r#"(?:/<redacted>|[/?#%]|\\+[^\s"\\nrt]|[;&]\w|:\d*[A-Za-z_]|:\d{6})"#;
    Form::Hide {
        before: format!(r"{after_user}{host}(?:{COLON}\d{{1,5}})?"),
        secret: format!("{first}{CHAR}*?"),
        after: format!("{TAIL}{END}"),
    }
}

/// The fields of `Url { ... }` from `first` up to `next`, or to the end of a line that is cut short.
/// Within a JSON string their quotes are escaped, and a bare quote ends that string.
fn rust_fields(first: fn(quote: &str) -> String, next: &str) -> [Form; 2] {
    let form = |secret: String, end: &str| Form::Hide {
        before: r"Url \{[^{}]*?".into(),
        secret,
        after: format!("(?:{next}|{end})"),
    };
    [
        form(format!(r#"{}(?:[^"\\]|\\.)*?"#, first(r#"\\+""#)), r#""|\\?$"#),
        form(format!(r"{}[\s\S]*?", first("\"")), "$"),
    ]
}
