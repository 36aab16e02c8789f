//! What Alloy makes of its command line, be it a unit's or a running process's.

use super::unit_file::{Word, words};
use super::variables::Variables;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    Bool,
    Text,
    Number,
    Duration,
    OneOf(&'static [&'static str]),
}

pub(super) const FLAGS: [(&str, Takes); 34] = [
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

pub(super) const TRUE: [&str; 6] = ["1", "t", "T", "true", "TRUE", "True"];

/// It has no `Debug`, as a value may be a secret.
#[derive(Default)]
pub struct CommandLine {
    pub(super) flags: Vec<Flag>,
    /// The subcommand and its paths.
    pub(super) positional: Vec<Word>,
    /// A variable that we can't see may add any words.
    pub(super) is_incomplete: bool,
}

pub(super) struct Flag {
    /// As written, up to any `=`.
    pub name: Word,
    /// `None` for a flag that this version of Alloy lacks.
    pub takes: Option<Takes>,
    pub value: Option<Word>,
}

impl CommandLine {
    /// From a process's arguments, its program first.
    pub fn of_process<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        let word = |text: &str| Word { text: text.to_owned(), at: Default::default() };
        Self::parse(arguments.into_iter().skip(1).map(word))
    }

    /// From the text of an `ExecStart=`, its program first, and all of the service's variables.
    pub fn of_exec_start<'a>(
        text: &str,
        variables: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let values = variables.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let words = words(text.char_indices(), 0);
        Self::expand(words.get(1..).unwrap_or_default(), &Variables { values, complete: true })
    }

    pub(super) fn expand(arguments: &[Word], variables: &Variables) -> Self {
        let expanded: Vec<_> = arguments.iter().map(|word| variables.expand(word)).collect();
        let is_incomplete = expanded.iter().any(Option::is_none);
        Self { is_incomplete, ..Self::parse(expanded.into_iter().flatten().flatten()) }
    }

    fn parse(mut words: impl Iterator<Item = Word>) -> Self {
        let mut line = Self::default();
        while let Some(word) = words.next() {
            if word.text == "--" {
                line.positional.extend(words.by_ref());
            } else if word.text.starts_with('-') {
                line.flags.push(Flag::parse(&word, &mut words));
            } else {
                line.positional.push(word);
            }
        }
        line
    }

    /// Whether it is `alloy run`, also behind a wrapper.
    pub fn is_run(&self) -> bool {
        self.positional.iter().any(|word| word.text == "run")
    }

    /// The path that `alloy run` is given.
    pub fn config(&self) -> Option<&str> {
        let words = self.positional.iter().map(|word| word.text.as_str());
        let paths = words.skip_while(|word| *word != "run").skip(1);
        // There are several only if one is the value of a flag that we don't know.
        paths.max_by_key(|path| (path.ends_with(".alloy"), path.contains('/')))
    }

    /// The last value of a flag, which is named without its dashes.
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.value(name).map(|word| word.text.as_str())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.flag(name).is_some_and(|value| TRUE.contains(&value))
    }

    pub(super) fn value(&self, name: &str) -> Option<&Word> {
        let named = |flag: &&Flag| flag.name.text.strip_prefix("--") == Some(name);
        self.flags.iter().rev().filter(named).find_map(|flag| flag.value.as_ref())
    }
}

impl Flag {
    fn parse(word: &Word, rest: &mut impl Iterator<Item = Word>) -> Self {
        let part = |text: &str| Word { text: text.to_owned(), at: word.at };
        let mut parts = word.text.splitn(2, '=');
        let name = parts.next().unwrap_or_default();
        let listed = FLAGS.iter().find(|(listed, _)| name.strip_prefix("--") == Some(listed));
        let takes = listed.map(|(_, takes)| *takes);
        let value = parts.next().map(part).or_else(|| match takes? {
            Takes::Bool => Some(part("true")),
            _ => rest.next(),
        });
        Self { name: part(name), takes, value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_config_and_a_flag_are_found_in_any_spelling() {
        for text in [
            "alloy run /c --storage.path=/d",
            "alloy run --disable-reporting /c --storage.path /d",
            "alloy --storage.path=/e run --storage.path /d -- /c",
            "sh /bin/alloy run --new-switch /c --new-flag 5 --storage.path=/d",
        ] {
            let line = CommandLine::of_process(text.split(' '));
            assert_eq!((line.config(), line.flag("storage.path")), (Some("/c"), Some("/d")));
        }
        assert!(!CommandLine::of_process(["alloy", "--storage.path", "run"]).is_run());
    }

    #[test]
    fn variables_are_filled_in_as_systemd_does() {
        let variables = [("ARGS", "--cluster.enabled --cluster.name a"), ("FILE", "/b c")];
        let line = CommandLine::of_exec_start("alloy run $ARGS $UNSET ${FILE}", variables);
        assert_eq!((line.config(), line.flag("cluster.name")), (Some("/b c"), Some("a")));
        assert!(line.is_on("cluster.enabled"));
    }
}
