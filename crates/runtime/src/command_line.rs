//! What Alloy makes of its command line, be it a unit's or a running process's.

use super::unit_file::{Word, words};
use super::variables::Variables;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FlagType {
    Bool,
    Text,
    Number,
    Duration,
    OneOf(&'static [&'static str]),
}

pub const FLAGS: [(&str, FlagType); 34] = [
    ("cluster.advertise-address", FlagType::Text),
    ("cluster.advertise-interfaces", FlagType::Text),
    ("cluster.discover-peers", FlagType::Text),
    ("cluster.enable-tls", FlagType::Bool),
    ("cluster.enabled", FlagType::Bool),
    ("cluster.join-addresses", FlagType::Text),
    ("cluster.max-join-peers", FlagType::Number),
    ("cluster.name", FlagType::Text),
    ("cluster.node-name", FlagType::Text),
    ("cluster.rejoin-interval", FlagType::Duration),
    ("cluster.tls-ca-path", FlagType::Text),
    ("cluster.tls-cert-path", FlagType::Text),
    ("cluster.tls-key-path", FlagType::Text),
    ("cluster.tls-server-name", FlagType::Text),
    ("cluster.use-discovery-v1", FlagType::Bool),
    ("cluster.wait-for-size", FlagType::Number),
    ("cluster.wait-timeout", FlagType::Duration),
    ("config.bypass-conversion-errors", FlagType::Bool),
    ("config.extra-args", FlagType::Text),
    ("config.format", FlagType::OneOf(&["alloy", "otelcol", "prometheus", "promtail", "static"])),
    ("disable-reporting", FlagType::Bool),
    ("feature.community-components.enabled", FlagType::Bool),
    ("feature.component-shutdown-deadline", FlagType::Duration),
    ("feature.prometheus.direct-fanout.enabled", FlagType::Bool),
    ("feature.prometheus.metric-validation-scheme", FlagType::Bool),
    ("server.http.disable-support-bundle", FlagType::Bool),
    ("server.http.enable-graphql", FlagType::Bool),
    ("server.http.enable-graphql-playground", FlagType::Bool),
    ("server.http.enable-pprof", FlagType::Bool),
    ("server.http.listen-addr", FlagType::Text),
    ("server.http.memory-addr", FlagType::Text),
    ("server.http.ui-path-prefix", FlagType::Text),
    (
        "stability.level",
        FlagType::OneOf(&["generally-available", "public-preview", "experimental"]),
    ),
    ("storage.path", FlagType::Text),
];

pub const TRUE: [&str; 6] = ["1", "t", "T", "true", "TRUE", "True"];

/// It has no `Debug`, as a value may be a secret.
#[derive(Default)]
pub struct CommandLine {
    pub flags: Vec<Flag>,
    /// The subcommand and its paths.
    pub positional: Vec<Word>,
    /// A variable that we can't see may add any words.
    pub is_incomplete: bool,
}

pub struct Flag {
    /// The flag as written, up to any `=`.
    pub name: Word,
    /// `None` for a flag that this version of Alloy lacks.
    pub takes: Option<FlagType>,
    pub value: Option<Word>,
}

impl CommandLine {
    /// Reads a process's arguments, of which the first is its program.
    pub fn of_process<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        let word = |text: &str| Word { text: text.to_owned(), at: Default::default() };
        Self::parse(arguments.into_iter().skip(1).map(word))
    }

    /// Reads the text of an `ExecStart=`, its program first, with all of the service's variables.
    pub fn of_exec_start<'a>(
        text: &str,
        variables: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let values = variables.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let words = words(text.char_indices(), 0);
        Self::expand(words.get(1..).unwrap_or_default(), &Variables { values, complete: true })
    }

    /// The words of any program's `ExecStart=`, with all of its service's variables filled in.
    pub fn words_of_exec_start<'a>(
        text: &str,
        variables: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Vec<String> {
        let values = variables.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let variables = Variables { values, complete: true };
        let expanded =
            words(text.char_indices(), 0).into_iter().filter_map(|it| variables.expand(&it));
        expanded.flatten().map(|word| word.text).collect()
    }

    /// Reads flags from one text, as `CUSTOM_ARGS` has them. `None` if a quote is not closed.
    pub fn of_flags(text: &str) -> Option<Self> {
        // An open quote swallows this last word.
        let mut words = words(format!("{text} end").char_indices(), 0);
        (words.pop()?.text == "end").then(|| Self::parse(words.into_iter()))
    }

    pub fn expand(arguments: &[Word], variables: &Variables) -> Self {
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

    pub fn value(&self, name: &str) -> Option<&Word> {
        let named = |flag: &&Flag| flag.name.text.strip_prefix("--") == Some(name);
        self.flags.iter().rev().filter(named).find_map(|flag| flag.value.as_ref())
    }
}

impl Flag {
    /// Writes it as `--name=value`, or as `--name` for a switch that is on.
    pub fn as_word(&self) -> String {
        match &self.value {
            Some(value) if self.takes != Some(FlagType::Bool) || value.text != "true" => {
                format!("{}={}", self.name.text, value.text)
            }
            _ => self.name.text.clone(),
        }
    }

    fn parse(word: &Word, rest: &mut impl Iterator<Item = Word>) -> Self {
        let part = |text: &str| Word { text: text.to_owned(), at: word.at };
        let mut parts = word.text.splitn(2, '=');
        let name = parts.next().unwrap_or_default();
        let listed = FLAGS.iter().find(|(listed, _)| name.strip_prefix("--") == Some(listed));
        let takes = listed.map(|(_, takes)| *takes);
        let value = parts.next().map(part).or_else(|| match takes? {
            FlagType::Bool => Some(part("true")),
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
