//! Finds a credential by the name that it is given: `password=…`, `"api_key": "…"`, `--token …`.

use std::collections::BTreeMap;

use alloy_host_diagnostic::secret::assigned::SCHEMES;
use alloy_host_diagnostic::secret::names::{CURSOR_KINDS, KEY_KINDS, NO_VALUES, SECRET_WORDS};

use super::IF_SECRETS;
use super::pass::{Form, Hint, Pass, Search, any, any_text, hide, hints};
use super::urls::END;

/// A quote, with the backslashes that it has within JSON.
const QUOTE: &str = r#"\\*["']"#;
const SIGN: &str = r" *(?:=>?|:|=\\+u003e) *";
/// What closes a phrase, and so is not of the value that it follows.
const CLOSING: &str = r"[,;)\]}']*";
/// Within JSON, a backslash goes with what it escapes. An escaped blank ends a value.
const ESCAPED: &str = r#"\\+[^\s"\\nrt]"#;

/// After `token`, a coin: its ticker, or its contract's address.
const COIN: &str = r#"[\\":= ]+(?:[A-Z]{3,5}|0x[[:xdigit:]]{40})"#;
/// The value ends here, and is not the start of a password such as `7,xQ`.
const NOTHING_MORE: &str = r#"(?:[\].,;)}']*(?:[\s"]|\\+["nrt]|$)|(?:[&;,]|\\+u0026)\w+=)"#;
/// After a name, a sign and something that is not hidden yet.
const HAS_VALUE: &str = r#"[\\"' ]*(?:[=:>]|%3|u003)[\\"' ]*(?:[^\\"' <]|<[^r])"#;

/// How a secret's name ends.
pub fn name() -> String {
    any([any_word(SECRET_WORDS), key_name()])
}

fn key_name() -> String {
    format!("{}[_.-]?(?i:key)", any_word(KEY_KINDS))
}

/// One of these words, in any case. Go tries each first letter at each byte, and is slow to ignore
/// case. It takes a class of just two cases for that too, so each class has a third character.
fn any_word<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let mut by_first: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (first, rest) in words.into_iter().filter_map(|word| word.split_at_checked(1)) {
        by_first.entry(first).or_default().push(rest);
    }
    any(by_first.into_iter().map(|(first, rests)| {
        format!(r"[\x00{first}{}](?i:{})", first.to_uppercase(), any_text(rests))
    }))
}

/// Two searches, as each is then quicker than both, and most lines need one.
pub fn assignments() -> [Search; 2] {
    let by_word = vec![
        Form::Keep(format!("{}[_-]?(?i:token)", any_word(CURSOR_KINDS))),
        Form::Keep(format!("token{COIN}{NOTHING_MORE}")),
        Form::After(any_word(SECRET_WORDS), values()),
    ];
    let by_key = vec![Form::After(key_name(), values())];

    // Each word less its first letter, which may have either case, in small letters and in capitals.
    let rests = SECRET_WORDS.iter().filter_map(|word| word.get(1..));
    let rests = Vec::from_iter(rests.flat_map(|rest| [rest.to_owned(), rest.to_uppercase()]));
    let others = rests.iter().map(String::as_str).filter(|rest| *rest != "oken");
    let word_hints = [hints(others, ""), hints(["oken"], HAS_VALUE)].concat();
    [(word_hints, by_word), (hints(["key", "Key", "KEY"], HAS_VALUE), by_key)]
        .map(|(hints, forms)| Search::slow(hints, vec![Pass::new(IF_SECRETS, forms)]))
}

/// The hints that `shortcuts` leave nothing to do for.
pub const WHOLE_SHORTCUTS: [&str; 3] = ["assword", "ecret", "uthorization"];

/// Some of `assignments`, each by a pattern that starts with fixed text.
pub fn shortcuts() -> impl Iterator<Item = Pass> {
    let keys = ["api", "private"].map(|kind| format!("{kind}[_.-]?(?i:key)"));
    let names = WHOLE_SHORTCUTS.map(String::from).into_iter().chain(keys);
    names.map(|name| Pass::new(IF_SECRETS, vec![Form::After(name, values())]))
}

pub fn token_shortcut() -> Pass {
    let forms = [vec![Form::Keep(format!("{COIN}{NOTHING_MORE}"))], values()].concat();
    Pass::new(IF_SECRETS, vec![Form::After("token".into(), forms)])
}

/// What may follow a secret's name.
fn values() -> Vec<Form> {
    let no_value = format!(r"(?:(?i:{})|\d{{1,3}}|\*+|\$\{{\w+\}})", any_text(NO_VALUES));
    let scheme = format!("(?i:{}) ", any_text(SCHEMES));
    vec![
        Form::Keep(format!(r#"[\\"' :=\[]+{no_value}{NOTHING_MORE}"#)),
        // A string of JSON ends after the sign, Rust names a module, a host has a port, or PAM a step.
        Form::Keep(r#" ?[=:] ?\\*"(?:[\]}\s]|, ?[\\"]|$)|::|:\d{4,5}\b|:[a-z]+\)"#.into()),
        Form::After(
            format!(r"(?:{QUOTE})?{SIGN}(?:\[|\w+\()?"),
            vec![
                hide("\"", r#"(?:[^"\\\n]|\\.)+"#, ""),
                hide(r#"\\""#, r#"(?:[^"\\\n]|\\[^"\\]|\\\\(?:\\.|[^"\\]))+"#, ""),
                hide(r#"\\+""#, r#"(?:[^"\\\n]|\\+[^"\\])+"#, ""),
                hide("b?'", r#"(?:[^'"\\\n]|\\.)+"#, ""),
            ],
        ),
        hide(r"(?:>|\\+u003e)", r#"[^\s"\\<]+"#, r"(?:<|\\+u003c)/"),
        hide(&format!(r" *[=:] *\[?{scheme}"), r#"(?:[^\s"'\\,\]]|\\+/)+"#, ""),
        // In `invalid token: signature is wrong`, a sentence goes on.
        Form::Keep(r": [A-Za-z][a-z']*(?:[:,]? | /)|: [{(/]".into()),
        // `token= next=1` gives none, while `token = x` does.
        Form::After(r"(?: += *|=|: *|%3[Dd]|\\+u003[Dd])".into(), bare()),
    ]
}

/// A value with no quotes takes its whole word, unless that has further fields.
fn bare() -> Vec<Form> {
    let whole = format!(r#"(?:[^\s"\\=]|{ESCAPED})+?=*"#);
    let field = r#"(?:[^\s"\\&;,]|\\+[^\s"\\nrtu]|\\+u003)+"#;
    // The first is the second's commonest case, which it finds sooner.
    vec![
        hide("", r"\w+", "[ \"]"),
        hide("", &whole, &format!("{CLOSING}{END}")),
        hide("", field, ""),
    ]
}

/// On a command line, as text or as a list.
pub fn flags() -> Search {
    let value = vec![
        hide(r#"\\*", ?\\*""#, r#"[^"\\-](?:[^"\\\n]|\\+[^"\\])*"#, ""),
        hide(r#" \\*["']"#, r#"[^"'\\\n,\]}][^"'\\\n]*"#, ""),
        // `--password is required` and `--token --verbose` give none.
        Form::Keep(format!(" (?:-|{} )", any_text(["is", "and", "or", "flag", "option", "must"]))),
        Form::After(" ".into(), bare()),
    ];
    let forms = vec![Form::After(format!(r"--[\w.-]*?{}", name()), value)];
    Search::quick(hints(["--"], r#"\w[\w.-]*[ \\"]"#), vec![Pass::new(IF_SECRETS, forms)])
}

/// Names that say less, so that the value must look the part, and commands with their own ways.
pub fn idioms() -> (Vec<Hint>, Vec<Form>) {
    let word = r#"[^\s"'\\]+"#;
    let forms = vec![
        hide(r#"(?:\b|_)(?i:pass|pwd)(?:=|\\*": ?\\*")"#, r#"[^\s"\\/;&][^\s"\\;&]{3,}"#, ""),
        hide(r#"curl [^"\n]*?(?:-u|--user) ?'?[\w.@-]*:"#, word, ""),
        hide(&any([r#"mysql\w* (?:[^"\n]*? )?-p'?"#.into(), "sshpass -p ?'?".into()]), word, ""),
        hide("(?i:cookie): ", r#"[\w.-]+=[^"\\\n]+"#, ""),
        hide("(?i:mnemonic)[=:] ?", "[a-z]+ [a-z]+ [a-z]+ [a-z ]+[a-z]", ""),
        hide("(?:IDENTIFIED BY|PASSWORD) '", r#"[^'"\\\n]+"#, ""),
    ];
    let hints = [
        hints(["pass", "Pass", "PASS"], r#"(?:[=\\"]| -p|WORD ')"#),
        hints(["pwd", "Pwd"], ""),
        hints(["PWD"], r#"[=\\"][^/]"#),
        hints(["curl ", "IDENTIFIED BY", "ookie: ", "nemonic", "NEMONIC"], ""),
        hints(["mysql"], ".* -p"),
    ];
    (hints.concat(), forms)
}
