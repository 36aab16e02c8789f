//! Hides credentials, and on request all but the host of each URL, before data leaves a host.
//!
//! `named`, `shaped` and `urls` say what is hidden. `lines`, `streams`, `series` and `ottl` say how,
//! each for one kind of data.

mod holders;
mod lines;
mod named;
mod ottl;
mod pass;
mod series;
mod shaped;
mod streams;
mod urls;

use std::collections::BTreeSet;

use alloy_host_diagnostic::secret::shapes::TOKEN_SHAPES;
use pass::Search;

use crate::block::{Block, raw};
use crate::section::Section;

/// Where Fleet's pipelines find the host's level, as they can't refer to the local config.
pub const LEVEL_VARIABLE: &str = "ALLOY_HOST_REDACT";
/// A value that only the host knows. It goes into each hash, so that no secret can be guessed from one.
pub const SALT_VARIABLE: &str = "ALLOY_HOST_SALT";
/// Tells apart the series that differed only in what was hidden.
const ID_LABEL: &str = "redacted_id";

/// Switches: the rest of a pattern counts only from that level on. They are no characters of any text.
const IF_SECRETS: &str = "\u{fdd1}";
const IF_URLS: &str = "\u{fdd2}";
/// Nothing follows the end of a text.
const NEVER: &str = "$a";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    None,
    Secrets,
    Urls,
    /// What [`LEVEL_VARIABLE`] says as Alloy runs, or else `Urls`.
    OfHost,
}

#[derive(Clone, Debug)]
pub struct Redaction {
    level: Level,
    /// The labels and metadata that the operator's config names.
    names: BTreeSet<String>,
}

impl Redaction {
    pub fn new(level: Level) -> Self {
        Self { level, names: BTreeSet::new() }
    }

    /// Alloy reaches structured metadata and a series' labels only by their names.
    pub fn knowing(mut self, config: &str) -> Self {
        self.names.extend(holders::named_in(config));
        self
    }

    /// A `loki.process` for lines whose labels are ours. With nothing to hide it is still there, as
    /// the operator's config may name it.
    pub fn lines(&self, next: Section, label: &str) -> Section {
        next.through("loki.process", label, lines::stages(self, "^", Vec::new()))
    }

    /// Redacts lines with their labels and metadata. `rules` are added to its `loki.relabel`.
    pub(crate) fn streams(&self, next: Section, label: &str, rules: Vec<Block>) -> Section {
        let (own_rules, stages) = match self.level {
            Level::None => Default::default(),
            _ => (streams::rules(), streams::stages(self)),
        };
        let next = next.behind("loki.relabel", label, own_rules.into_iter().chain(rules).collect());
        next.through("loki.process", label, stages)
    }

    /// Redacts Prometheus' series. `rules` are added to the last of its components.
    pub fn series(&self, next: Section, label: &str, rules: Vec<Block>) -> Section {
        match self.level {
            Level::None => next.behind("prometheus.relabel", label, rules),
            _ => series::before(self, next, label, rules),
        }
    }

    pub(crate) fn ottl_blocks(&self) -> Vec<Block> {
        if self.level == Level::None { Vec::new() } else { ottl::blocks(self) }
    }

    fn hides_urls(&self) -> bool {
        matches!(self.level, Level::Urls | Level::OfHost)
    }

    /// In the order in which they must run: those that few lines need, then the others. A private
    /// key has blanks, so it must go before a name takes its first word for the whole value.
    fn rare_and_common(&self) -> (Vec<Search>, Vec<Search>) {
        let in_urls = match self.level {
            Level::None => return Default::default(),
            Level::Secrets => vec![shaped::in_urls()],
            Level::Urls => vec![urls::searches()],
            Level::OfHost => vec![urls::searches(), shaped::in_urls()],
        };
        let (mut rare, mut common): (Vec<_>, Vec<_>) =
            in_urls.into_iter().map(<(_, _)>::from).unzip();
        rare.extend(rare_outside_urls());
        common.extend(common_outside_urls());
        (rare, common)
    }

    fn searches(&self) -> Vec<Search> {
        let (rare, common) = self.rare_and_common();
        rare.into_iter().chain(common).collect()
    }

    /// The Alloy expression for a text with switches in it.
    fn expression(&self, text: &str) -> String {
        let text = &without_token_starts(text);
        if self.level != Level::OfHost {
            return raw(&text.replace(IF_SECRETS, "").replace(IF_URLS, ""));
        }
        let off_at = |levels: &[&str]| {
            let values = Vec::from_iter(levels.iter().map(|it| format!("{it} = \"{NEVER}\"")));
            format!(r#" + coalesce({{{}}}[sys.env("{LEVEL_VARIABLE}")], "") + "#, values.join(", "))
        };
        let with_urls = |part: &str| {
            Vec::from_iter(part.split(IF_URLS).map(raw)).join(&off_at(&["none", "secrets"]))
        };
        let joined = Vec::from_iter(text.split(IF_SECRETS).map(with_urls)).join(&off_at(&["none"]));
        joined.strip_prefix("`` + ").unwrap_or(&joined).to_owned()
    }
}

fn rare_outside_urls() -> [Search; 3] {
    [shaped::idioms(), named::flags(), shaped::in_queries()]
}

fn common_outside_urls() -> [Search; 3] {
    let [by_word, by_key] = named::assignments();
    [by_word, by_key, shaped::tokens()]
}

/// Spells each token's first letter as an escape, which patterns and the strings around them all
/// read. A search of a config or a diff for a pasted token then finds only real ones.
fn without_token_starts(text: &str) -> String {
    TOKEN_SHAPES.iter().fold(text.to_owned(), |text, (start, _)| match start.as_bytes() {
        [first, .., last] if *last != b' ' => {
            text.replace(start, &format!(r"\x{first:02x}{}", &start[1..]))
        }
        _ => text,
    })
}

/// Only our unit sets the variable, and the config loads without it too.
fn salt() -> String {
    format!(r#"coalesce(sys.env("{SALT_VARIABLE}"), "-")"#)
}
