//! Finds a credential by its shape: a known token, a private key, a login, a key in a URL.

use alloy_host_diagnostic::secret::shapes::TOKEN_SHAPES;
use alloy_host_diagnostic::secret::urls::{KEY_FOLDERS, KEY_PARAMETERS, KEYED_HOSTS, WEBHOOKS};
use regex_syntax::escape;

use super::pass::{Form, Pass, Search, any, any_text, hide, hints};
use super::urls::{AT, CHAR, COLON, SLASH, escape_hints};
use super::{IF_SECRETS, named};

/// Long, and no name: it has a digit early on, or is longer than words are. `0x` starts a hash.
const KEY: &str = r"[A-Za-z_-]*(?:[1-9]|0[^\Wx])[\w-]{11,}|[A-Za-z][[:alnum:]]{23,}";
const PARAMETER_KEY: &str = r"[\w%+=-]{8}[\w%+=/.-]*";
/// "Bearer token" and "Basic authentication" are prose.
const AFTER_SCHEME: &str = r"[\w.~+/-]*(?:\d[\w.~+/-]{5,}=*|\w{6}=+|\w{20}[\w.~+/-]*)";
const AFTER_OUR_START: &str = r"[\w+/=-]{8,}";
const JWT: &str = r"eyJ[\w-]{8,}\.[\w.-]+";
/// A line of base64 and nothing else.
const BASE64_LINE: &str = "[[:alnum:]+/]{8}[[:alnum:]+/=]*$";

pub fn tokens() -> Search {
    let starts = || TOKEN_SHAPES.into_iter().map(|(start, _)| start);
    let is_ours = |start: &&str| matches!(*start, "glc_" | "glsa_");
    let has_own_form = |start: &&str| is_ours(start) || *start == "eyJ" || start.ends_with(' ');
    let others = any_text(starts().filter(|start| !has_own_form(start)));
    let token = any([
        format!("{}{AFTER_OUR_START}", any_text(starts().filter(is_ours))),
        format!(r"{others}[\w+/=-]{{16,}}"),
        JWT.into(),
    ]);
    let known = vec![hide("", &token, ""), hide("(?:[Bb]earer|Basic) ", AFTER_SCHEME, "")];
    let (schemes, texts): (Vec<_>, Vec<_>) =
        starts().chain(["bearer "]).partition(|it| it.ends_with(' '));
    let hints = [hints(texts, ""), hints(schemes, r"[\w.~+/-]{6}")].concat();
    // A token may follow an escape as well as a blank.
    let forms = vec![Form::After(r"(?:\b|\\[nrt]|%3D|%20)".into(), known)];
    Search::slow(hints, vec![Pass::new(IF_SECRETS, forms)])
}

/// Some of `tokens`, each by a pattern that starts with fixed text.
pub fn shortcuts() -> [Pass; 3] {
    let ours = format!("glc_{AFTER_OUR_START}");
    [hide("Bearer ", AFTER_SCHEME, ""), hide("", &ours, ""), hide("", JWT, "")]
        .map(|form| Pass::new(IF_SECRETS, vec![form]))
}

/// A private key, MySQL's `user:password@tcp(host)`, and other programs' own ways.
pub fn idioms() -> Search {
    let (mut found_by, mut forms) = named::idioms();
    found_by.extend(hints(["@tcp(", "@unix(", "PRIVATE KEY"], ""));
    forms.push(hide(
        "BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----",
        r"(?:[\w+/=:,\s]|-\w|\\+[nrt/]|\\+u00)+",
        "",
    ));
    // Of `dsn:user:password@tcp(`, the user goes too.
    forms.push(hide(r"\w:", &format!("{CHAR}+"), r"@(?:tcp|unix)\("));
    Search::slow(found_by, vec![Pass::new(IF_SECRETS, forms)])
}

/// The journal has each line of a private key by itself, so nothing tells it from other base64.
/// `start` is the pattern for what stands before the line.
pub fn key_lines(start: &str) -> (String, Pass) {
    let forms = vec![
        Form::Keep("(?:0x)?[[:xdigit:]]+$".into()),
        hide("", "[[:alnum:]+/]{64,76}|[[:alnum:]+/]{8,75}==?", "$"),
    ];
    (format!("{start}{BASE64_LINE}"), Pass::new(IF_SECRETS, vec![Form::After(start.into(), forms)]))
}

/// The password and the key of a URL, which keeps all else.
pub fn in_urls() -> [Search; 2] {
    let any_spelling = format!("{COLON}{SLASH}{{2}}");
    let escaped = vec![login(&any_spelling), path(&any_spelling, SLASH)];
    let unusual = [escape_hints(), hints(["://"], r#"[^\s"]*@"#)].concat();
    [Search::slow(unusual, escaped), Search::quick(hints(["://"], ""), vec![path("://", "/")])]
}

fn login(start: &str) -> Pass {
    let within = r#"(?:[^\s"\\/?#]|\\+u00)"#;
    // Where a password has a slash, only what stands before that tells it from a port.
    let password = format!(r#"{within}+|(?:\d*[^\d\s"\\/?#%]|[/?#]){CHAR}*?"#);
    let forms = vec![
        hide(&format!(r"(?:[\w.@+~$-]|%40)*?{COLON}"), &password, &format!(r"{AT}[\w.\[-]*")),
        hide("", KEY, &format!(r"{AT}[\w.\[-]*")),
    ];
    Pass::new(IF_SECRETS, vec![Form::After(start.into(), forms)])
}

fn path(start: &str, slash: &str) -> Pass {
    let hooks = any(WEBHOOKS.map(|hook| escape(hook).replace('/', slash)));
    let host = r"[\w.:-]";
    let keyed_host = format!(r"{host}*?{}{host}*(?:{slash}[a-z_-]{{3,}})?", any_text(KEYED_HOSTS));
    let folder = format!(r#"{CHAR}*?{slash}{}"#, key_folder());
    let forms = vec![
        hide(&format!(r"(?:[\w-]+\.)??{hooks}"), &format!(r"(?:[\w\x40:-]|{slash})+"), ""),
        hide(&format!("(?:{folder}|{keyed_host}){slash}"), KEY, ""),
    ];
    Pass::new(IF_SECRETS, vec![Form::After(start.into(), forms)])
}

fn key_folder() -> String {
    format!(r"(?:v\d|{})", any_text(KEY_FOLDERS))
}

fn key_parameter() -> String {
    format!(r"(?:[\w-]*-)?(?i:{})=", any_text(KEY_PARAMETERS))
}

/// `?key=…`, in an access log's bare path too.
pub fn in_queries() -> Search {
    let before = format!(r"\?(?:{CHAR}*?(?:&|\\+u0026))??{}", key_parameter());
    let passes = vec![Pass::new(IF_SECRETS, vec![hide(&before, PARAMETER_KEY, "")])];
    Search::quick(hints(["?"], r"\S*(?i:key|sig|signature|auth)="), passes)
}

/// The patterns for a path and a query by themselves. Each has what stays in a group, then the key.
pub fn in_url_parts() -> [String; 2] {
    [
        format!("(/{}/)(?:{KEY})", key_folder()),
        format!("((?:^|&){}){PARAMETER_KEY}", key_parameter()),
    ]
}
