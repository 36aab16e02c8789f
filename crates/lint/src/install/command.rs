//! The command line that a unit gives Alloy, and what `alloy run` makes of it.

use rustc_hash::FxHashMap;

use super::env_file::is_key;
use super::unit_file::{Setting, Word, words};
use super::{FLAG, Remarks};
use crate::Location;
use crate::strings::duration;
use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::text::nearest;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Bool,
    Text,
    Number,
    Duration,
    OneOf(&'static [&'static str]),
}

const FLAGS: [(&str, Takes); 34] = [
    ("cluster.advertise-address", Takes::Text),
    ("cluster.advertise-interfaces", Takes::Text),
    ("cluster.discover-peers", Takes::Text),
    ("cluster.enable-tls", Takes::Bool),
    ("cluster.enabled", Takes::Bool),
    ("cluster.join-addresses", Takes::Text),
    ("cluster.max-join-peers", Takes::Number),
    ("cluster.name", Takes::Text),
    ("cluster.node-name", Takes::Text),
    ("cluster.rejoin-interval", Takes::Duration),
    ("cluster.tls-ca-path", Takes::Text),
    ("cluster.tls-cert-path", Takes::Text),
    ("cluster.tls-key-path", Takes::Text),
    ("cluster.tls-server-name", Takes::Text),
    ("cluster.use-discovery-v1", Takes::Bool),
    ("cluster.wait-for-size", Takes::Number),
    ("cluster.wait-timeout", Takes::Duration),
    ("config.bypass-conversion-errors", Takes::Bool),
    ("config.extra-args", Takes::Text),
    ("config.format", Takes::OneOf(&["alloy", "otelcol", "prometheus", "promtail", "static"])),
    ("disable-reporting", Takes::Bool),
    ("feature.community-components.enabled", Takes::Bool),
    ("feature.component-shutdown-deadline", Takes::Duration),
    ("feature.prometheus.direct-fanout.enabled", Takes::Bool),
    ("feature.prometheus.metric-validation-scheme", Takes::Bool),
    ("server.http.disable-support-bundle", Takes::Bool),
    ("server.http.enable-graphql", Takes::Bool),
    ("server.http.enable-graphql-playground", Takes::Bool),
    ("server.http.enable-pprof", Takes::Bool),
    ("server.http.listen-addr", Takes::Text),
    ("server.http.memory-addr", Takes::Text),
    ("server.http.ui-path-prefix", Takes::Text),
    ("stability.level", Takes::OneOf(&["generally-available", "public-preview", "experimental"])),
    ("storage.path", Takes::Text),
];

const EXPERIMENTAL: [&str; 3] = [
    "feature.prometheus.direct-fanout.enabled",
    "server.http.enable-graphql",
    "server.http.enable-graphql-playground",
];

const TRUE: [&str; 6] = ["1", "t", "T", "true", "TRUE", "True"];
const FALSE: [&str; 6] = ["0", "f", "F", "false", "FALSE", "False"];

/// Stands in a word for text that is known only when the unit starts.
const UNKNOWN: char = '\0';

/// The service's variables. A value may be a secret, so a message quotes no flag's value.
#[derive(Default)]
pub struct Variables {
    pub values: FxHashMap<String, String>,
    /// Whether a variable that is not in `values` is known to be unset.
    pub complete: bool,
}

impl Variables {
    fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).or(self.complete.then_some(""))
    }

    /// `$NAME` alone becomes any number of words, and `${NAME}` stays within its word.
    fn expand(&self, word: &Word) -> Option<Vec<Word>> {
        let at_word = |text| Word { text, place: word.place };
        if let Some(name) = word.text.strip_prefix('$').filter(|name| is_key(name.as_bytes())) {
            let split = words(self.get(name)?.char_indices(), 0);
            return Some(split.into_iter().map(|part| at_word(part.text)).collect());
        }
        let specified = specify(&word.text);
        let mut pieces = specified.split("${");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
            text.extend(self.get(name).map_or(vec![UNKNOWN], |value| value.chars().collect()));
            text += rest;
        }
        Some(vec![at_word(text)])
    }
}

/// Fills in the `%` specifiers of a system unit that name a fixed directory.
pub fn specify(text: &str) -> String {
    let mut specified = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '%' {
            specified.push(character);
            continue;
        }
        specified += match characters.next() {
            Some('S') => "/var/lib",
            Some('C') => "/var/cache",
            Some('L') => "/var/log",
            Some('E') => "/etc",
            Some('t') => "/run",
            Some('T') => "/tmp",
            Some('%') | None => "%",
            Some(_) => "\0",
        };
    }
    specified
}

pub fn known(text: &str) -> Option<&str> {
    (!text.contains(UNKNOWN)).then_some(text)
}

/// An `alloy run` command.
pub struct Run {
    pub place: Location,
    flags: FxHashMap<&'static str, Word>,
    /// Words that we can't see may set any flag.
    pub open: bool,
}

/// The words after the program, if that is Alloy.
pub fn alloy_arguments(start: &Setting) -> Option<&[Word]> {
    let program = start.first().trim_start_matches(['@', '-', ':', '+', '!']);
    let prefixes = start.first().strip_suffix(program)?;
    let name = program.rsplit('/').next()?;
    let is_alloy = name.trim_start_matches("grafana-").starts_with("alloy") && name != "alloy-host";
    start.words.get(1 + usize::from(prefixes.contains('@'))..).filter(|_| is_alloy)
}

impl Run {
    pub fn read(start: &Setting, variables: &Variables, remarks: &mut Remarks) -> Option<Self> {
        let expanded: Vec<_> =
            alloy_arguments(start)?.iter().map(|w| variables.expand(w)).collect();
        let open = expanded.iter().any(Option::is_none);
        let mut run = Self { place: start.place, flags: FxHashMap::default(), open };
        let mut words = expanded.into_iter().flatten().flatten();
        let mut plain = Vec::new();
        let mut sound = true;
        while let Some(word) = words.next() {
            if word.text == "--" {
                plain.extend(words.by_ref());
            } else if word.text.starts_with('-') {
                sound &= run.flag(word, &mut words, remarks).is_some();
            } else {
                plain.push(word);
            }
        }
        let command = plain.first().map_or("", |word| &word.text);
        if ["convert", "fmt", "gql", "otel", "tools", "validate"].contains(&command) {
            return None;
        }
        if sound && !plain.iter().any(|word| known(&word.text).is_none()) {
            run.check_paths(&plain, remarks);
        }
        run.check_stability(remarks);
        Some(run)
    }

    pub fn get(&self, flag: &str) -> Option<&Word> {
        self.flags.get(flag)
    }

    pub fn is_on(&self, flag: &str) -> bool {
        self.get(flag).is_some_and(|value| TRUE.contains(&value.text.as_str()))
    }

    /// `None` for a flag that Alloy lacks, after which the next word could be anything.
    fn flag(
        &mut self,
        word: Word,
        rest: &mut impl Iterator<Item = Word>,
        remarks: &mut Remarks,
    ) -> Option<()> {
        let (written, value) = match word.text.split_once('=') {
            Some((written, value)) => (written, Some(value.to_owned())),
            None => (word.text.as_str(), None),
        };
        let listed = |(name, _): &&(&str, Takes)| written.strip_prefix("--") == Some(name);
        let Some(&(name, takes)) = FLAGS.iter().find(listed) else {
            unknown_flag(known(written)?, &word.place, remarks);
            return None;
        };
        let given = value.map(|text| Word { text, place: word.place });
        let value = match (given, takes) {
            (Some(value), _) => Some(value),
            (None, Takes::Bool) => Some(Word { text: "true".to_owned(), place: word.place }),
            (None, _) => rest.next(),
        };
        if let Some(wanted) =
            value.as_ref().map_or(Some("a value".to_owned()), |v| misfit(v, takes))
        {
            let message = format!("`--{name}` needs {wanted}, so Alloy exits at once");
            remarks.add(Level::Error, FLAG, &word.place, message, format!("give it {wanted}"));
        }
        self.flags.insert(name, value?);
        Some(())
    }

    fn check_paths(&self, plain: &[Word], remarks: &mut Remarks) {
        let (place, message, help) = match plain {
            [] | [_] if self.open => return,
            [run, _] if run.text == "run" => return,
            [run] if run.text == "run" => (
                &self.place,
                "`alloy run` is given no config",
                "end the command with the config's path; if a variable holds it, set that",
            ),
            [run, paths @ .., last] if run.text == "run" => {
                let is_bool = |word: &&Word| matches!(word.text.as_str(), "true" | "false");
                match paths.iter().chain([last]).find(is_bool) {
                    Some(word) => (
                        &word.place,
                        "a boolean flag takes no second word, so Alloy sees two configs and exits",
                        "join the value to its flag with `=`",
                    ),
                    None => (
                        &last.place,
                        "`alloy run` takes one path, and is given more",
                        "name one file, or a directory of `.alloy` files",
                    ),
                }
            }
            _ => (&self.place, "the command lacks `run`", "write `alloy run [flags] CONFIG`"),
        };
        remarks.add(Level::Error, FLAG, place, message, help);
    }

    fn check_stability(&self, remarks: &mut Remarks) {
        let level = self.get("stability.level").map_or(Some(""), |level| known(&level.text));
        if self.open || matches!(level, None | Some("experimental")) {
            return;
        }
        for name in EXPERIMENTAL.into_iter().filter(|name| self.is_on(name)) {
            let place = self.get(name).map_or(&self.place, |word| &word.place);
            let message = format!("`--{name}` is experimental, so Alloy exits at once");
            let help = "add `--stability.level=experimental`, or remove the flag";
            remarks.add(Level::Error, FLAG, place, message, help);
        }
    }
}

/// What the value should have been.
fn misfit(value: &Word, takes: Takes) -> Option<String> {
    let text = known(&value.text)?;
    let (fits, wanted) = match takes {
        Takes::Text => return None,
        Takes::Bool => (TRUE.contains(&text) || FALSE.contains(&text), "true or false".to_owned()),
        Takes::Number => (text.parse::<i64>().is_ok(), "a whole number".to_owned()),
        Takes::Duration => (duration::parse(text).is_ok(), "a duration such as 90s".to_owned()),
        Takes::OneOf(all) => (all.contains(&text), format!("one of {}", all.join(", "))),
    };
    (!fits).then_some(wanted)
}

fn unknown_flag(written: &str, place: &Location, remarks: &mut Remarks) {
    let name = written.trim_start_matches('-');
    let help = match (name, nearest(name, FLAGS.map(|(name, _)| name))) {
        ("config.expand-env", _) => "remove it, and read variables with `sys.env(\"NAME\")`".into(),
        ("config.file" | "config", _) => "give the config's path as the last word".into(),
        ("log.level" | "log.format", _) => "set it in the config's `logging` block".into(),
        ("server.http.address", _) => "use `--server.http.listen-addr`".into(),
        (_, Some(nearest)) => format!("did you mean `--{nearest}`?"),
        (_, None) => "remove it; `alloy run --help` lists the flags".to_owned(),
    };
    let message = format!("`alloy run` has no flag `{written}`, so Alloy exits at once");
    remarks.add(Level::Error, FLAG, place, message, help);
}
