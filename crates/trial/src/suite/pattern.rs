//! What a case says of one output.

use std::collections::BTreeMap;

use regex::Regex;

use super::yaml::{Kind, Node, TestNode, flow_map, quote};
use crate::Result;
use crate::item::{ItemKind, Labels, number};
use crate::secrets::Secrets;
use crate::trace::Output;

const SCALARS: [&str; 7] = ["sink", "signal", "name", "line", "value", "timestamp", "anywhere"];
const MAPS: [&str; 4] = ["labels", "metadata", "resource", "details"];

#[derive(Clone, Debug)]
enum Want {
    Absent,
    Is(String),
    Contains(String),
    Matches(Regex),
}

#[derive(Clone, Debug, Default)]
pub struct Pattern {
    /// Its line in the test file.
    pub line: usize,
    scalars: Vec<(&'static str, Want)>,
    maps: Vec<(&'static str, BTreeMap<String, Want>)>,
}

/// How a map that a pattern names is compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Maps {
    Whole,
    InPart,
}

impl Want {
    fn read(node: &Node) -> Result<Self> {
        let pairs = match &node.kind {
            Kind::Null { .. } => return Ok(Self::Absent),
            Kind::Map(pairs) => pairs,
            _ => return Ok(Self::Is(node.text()?.to_owned())),
        };
        match (pairs.len(), node.get("contains"), node.get("regex")) {
            (1, Some(part), _) => Ok(Self::Contains(part.text()?.to_owned())),
            (1, _, Some(regex)) => Regex::new(regex.text()?)
                .map(Self::Matches)
                .map_err(|error| regex.error(error.to_string())),
            _ => Err(node
                .error("this must be a text, null, `{contains: TEXT}` or `{regex: PATTERN}`")
                .help("put single quotes around a line of JSON")),
        }
    }

    /// What was found, with anything in the place of a secret.
    fn of(text: &str, secrets: &Secrets) -> Self {
        secrets.pattern(text).map_or_else(|| Self::Is(text.to_owned()), Self::Matches)
    }

    fn holds(&self, found: Option<&str>) -> bool {
        match self {
            Self::Absent => found.is_none(),
            Self::Is(text) => found == Some(text),
            Self::Contains(part) => found.is_some_and(|found| found.contains(part)),
            Self::Matches(regex) => found.is_some_and(|found| regex.is_match(found)),
        }
    }

    /// Itself if it holds, and else what was found.
    fn or_found(&self, found: Option<&str>, secrets: &Secrets) -> Self {
        match found {
            _ if self.holds(found) => self.clone(),
            Some(text) => Self::of(text, secrets),
            None => Self::Absent,
        }
    }

    fn yaml(&self) -> String {
        match self {
            Self::Absent => "null".to_owned(),
            Self::Is(text) => quote(text),
            Self::Contains(part) => format!("{{contains: {}}}", quote(part)),
            Self::Matches(regex) => format!("{{regex: {}}}", quote(regex.as_str())),
        }
    }
}

impl Pattern {
    pub fn read(node: &Node) -> Result<Self> {
        node.only(&[&SCALARS[..], &MAPS].concat())?;
        let mut pattern = Self { line: node.line, ..Self::default() };
        for (name, value) in SCALARS.into_iter().filter_map(|name| Some((name, node.get(name)?))) {
            let want = match (name, Want::read(value)?) {
                ("value", Want::Is(text)) => Want::Is(number(
                    text.parse().map_err(|_| value.error("this must be a number"))?,
                )),
                ("timestamp", Want::Is(text)) => {
                    let wrong = |_| {
                        value.error(
                            "this must be a time with its zone, such as 2026-12-26T08:00:00Z",
                        )
                    };
                    Want::Is(text.parse::<jiff::Timestamp>().map_err(wrong)?.to_string())
                }
                ("signal", Want::Is(text))
                    if !ItemKind::ALL.iter().any(|signal| signal.as_str() == text) =>
                {
                    return Err(value.error("this must be logs, metrics, traces or targets"));
                }
                ("anywhere", Want::Is(text)) => Want::Contains(text),
                ("anywhere" | "sink" | "signal", Want::Absent) => {
                    return Err(value.error(format!("`{name}` needs a value")));
                }
                (_, want) => want,
            };
            pattern.scalars.push((name, want));
        }
        for (name, map) in MAPS.into_iter().filter_map(|name| Some((name, node.get(name)?))) {
            let wants = map
                .pairs()?
                .iter()
                .map(|(key, value)| Ok((key.text()?.to_owned(), Want::read(value)?)));
            pattern.maps.push((name, wants.collect::<Result<_>>()?));
        }
        Ok(pattern)
    }

    /// All of an output that is the same in each run.
    pub fn of(output: &Output, secrets: &Secrets) -> Self {
        let (fields, item) = (output.item.fields(), &output.item);
        let scalars = SCALARS.into_iter().filter_map(|name| {
            let text = if name == "sink" { &output.sink } else { fields.get(name)? };
            Some((name, Want::of(text, secrets)))
        });
        let maps = item.shown_maps().map(|(name, map)| {
            (name, map.iter().map(|(key, text)| (key.clone(), Want::of(text, secrets))).collect())
        });
        Self { line: 0, scalars: scalars.collect(), maps: maps.collect() }
    }

    /// The sink, if it is spelled out.
    pub fn sink(&self) -> Option<&str> {
        self.scalars.iter().find_map(|scalar| match scalar {
            ("sink", Want::Is(sink)) => Some(sink.as_str()),
            _ => None,
        })
    }

    /// The pattern with what the output has in each place where they disagree.
    pub fn corrected(&self, output: &Output, maps: Maps, secrets: &Secrets) -> Self {
        let fields = output.item.fields();
        let scalar = |(name, want): &(&'static str, Want)| {
            (*name, want.or_found(scalar(output, &fields, name, want), secrets))
        };
        let map = |(name, wants): &(&'static str, BTreeMap<String, Want>)| {
            let found = |key: &str| fields.get(&format!("{name}.{key}")).map(String::as_str);
            let mut map: BTreeMap<_, _> = wants
                .iter()
                .map(|(key, want)| (key.clone(), want.or_found(found(key), secrets)))
                .collect();
            if maps == Maps::Whole {
                map.retain(|key, _| found(key).is_some() || wants[key].holds(None));
                for (key, text) in output
                    .item
                    .maps()
                    .into_iter()
                    .filter(|(own, _)| own == name)
                    .flat_map(|(_, map)| map)
                {
                    map.entry(key.clone()).or_insert_with(|| Want::of(text, secrets));
                }
            }
            (*name, map)
        };
        Self {
            line: self.line,
            scalars: self.scalars.iter().map(scalar).collect(),
            maps: self.maps.iter().map(map).collect(),
        }
    }

    /// The fields that it gives an exact value, named as in `Item::fields`.
    pub fn exact_fields(&self) -> impl Iterator<Item = (String, String)> {
        let scalars = self.scalars.iter().filter(|(name, _)| !["sink", "signal"].contains(name));
        let scalars = scalars.map(|(name, want)| ((*name).to_owned(), want));
        let entries = self.maps.iter().flat_map(|(name, map)| {
            map.iter().map(move |(key, want)| (format!("{name}.{key}"), want))
        });
        scalars.chain(entries).filter_map(|(field, want)| match want {
            Want::Is(text) => Some((field, text.clone())),
            _ => None,
        })
    }

    /// In how many places an output, which has these `fields`, disagrees with it.
    pub fn differences(&self, output: &Output, fields: &Labels, maps: Maps) -> usize {
        let scalars = self.scalars.iter();
        let mut count =
            scalars.filter(|(name, want)| !want.holds(scalar(output, fields, name, want))).count();
        for (name, wants) in &self.maps {
            for (_, found) in output.item.maps().into_iter().filter(|(own, _)| own == name) {
                count += wants
                    .iter()
                    .filter(|(key, want)| !want.holds(found.get(*key).map(String::as_str)))
                    .count();
                if maps == Maps::Whole {
                    count += found.keys().filter(|key| !wants.contains_key(*key)).count();
                }
            }
        }
        count
    }

    /// As an item of a list. Two patterns are the same if this is.
    pub fn yaml(&self) -> String {
        let scalars = self.scalars.iter().map(|(name, want)| match want {
            Want::Is(text) if *name == "value" && text.parse().is_ok_and(f64::is_finite) => {
                format!("{name}: {text}")
            }
            _ => format!("{name}: {}", want.yaml()),
        });
        let maps = self.maps.iter().map(|(name, map)| {
            format!("{name}: {}", flow_map(map.iter().map(|(key, want)| (key, want.yaml()))))
        });
        let lines: Vec<_> = scalars.chain(maps).collect();
        if lines.is_empty() { "- {}\n".to_owned() } else { format!("- {}\n", lines.join("\n  ")) }
    }
}

/// What an output has under one of the names in [`SCALARS`].
fn scalar<'a>(output: &'a Output, fields: &'a Labels, name: &str, want: &Want) -> Option<&'a str> {
    match name {
        "sink" => Some(&output.sink),
        "signal" => Some(output.item.signal.as_str()),
        "anywhere" => {
            let keys = output.item.maps().into_iter().flat_map(|(_, map)| map.keys());
            fields.values().chain(keys).map(String::as_str).find(|text| want.holds(Some(text)))
        }
        _ => fields.get(name).map(String::as_str),
    }
}
