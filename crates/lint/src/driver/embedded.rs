//! Finds Alloy configs inside YAML: in Kubernetes ConfigMaps, Helm values, Argo CD applications,
//! Compose files and Ansible's variables.

use alloy_host_diagnostic::text::lone_return;
use alloy_host_syntax::{self as syntax, MAX_DEPTH};
use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, Span};

/// The files of one config. A ConfigMap's `.alloy` keys are mounted as one directory.
pub type EmbeddedConfig = Vec<Embedded>;

#[derive(Debug)]
pub struct Embedded {
    /// Its key in the outer file.
    pub key: String,
    pub text: String,
    /// It is added to a config that stands elsewhere, such as a chart's.
    pub partial: bool,
    pub filler: Filler,
    /// From each pair's offset in `text` on, bytes are those from its offset in the outer file.
    anchors: Vec<(usize, usize)>,
    /// A literal block: a line of the text is a line of the outer file.
    pub verbatim: bool,
}

/// What fills in a config before Alloy reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filler {
    Nothing,
    /// The config holds Helm's `{{ }}`, and so may not parse until Helm has run.
    Helm,
    Ansible,
    Compose,
}

impl Embedded {
    /// Takes a config that was found in the text of `outer` to the file that holds `outer`.
    fn within(mut self, outer: &Self) -> Self {
        let mut anchors = Vec::new();
        for (inner, _) in self.text.char_indices() {
            let at = outer.outer_offset(self.outer_offset(inner));
            if anchors.last().is_none_or(|(from, to)| to + (inner - from) != at) {
                anchors.push((inner, at));
            }
        }
        self.anchors = anchors;
        self.verbatim &= outer.verbatim;
        self
    }

    /// Where a byte of `text` stands in the outer file.
    pub fn outer_offset(&self, offset: usize) -> usize {
        let after = self.anchors.partition_point(|(inner, _)| *inner <= offset);
        let anchor = after.checked_sub(1).and_then(|index| self.anchors.get(index));
        anchor.map_or(0, |(inner, outer)| outer + (offset - inner))
    }

    /// Where a span of `text` stands in the outer file.
    pub fn outer_span(&self, span: syntax::Span) -> syntax::Span {
        // The end is found from the last byte, because the byte after it may be on the next line.
        let end = match span.end.checked_sub(1) {
            Some(last) => self.outer_offset(last as usize) + 1,
            None => self.outer_offset(0),
        };
        if span.start == span.end {
            return syntax::Span::new(end, end);
        }
        syntax::Span::new(self.outer_offset(span.start as usize), end)
    }
}

/// A quick test, so that a walk need not parse every YAML file.
pub fn may_hold_configs(yaml: &[u8]) -> bool {
    let has = |word: &&str| memchr::memmem::find(yaml, word.as_bytes()).is_some();
    [".alloy", "configMap", "ConfigMap", "extraConfig", "alloy_config"].iter().any(has)
        || ["alloy_", "content:"].iter().any(has)
            && looks_like_alloy(&String::from_utf8_lossy(yaml))
}

/// An open mapping or sequence.
#[derive(Default)]
struct Frame {
    is_mapping: bool,
    /// The key whose value comes next.
    key: Option<String>,
    /// Of a Kubernetes object: its `kind`, and what its `data` holds.
    kind: String,
    data: Vec<Embedded>,
}

pub fn find(yaml: &str) -> Result<Vec<EmbeddedConfig>, ScanError> {
    find_in(yaml, true)
}

/// `is_file` is false for YAML within a string of YAML, which is not searched for more of the kind.
fn find_in(yaml: &str, is_file: bool) -> Result<Vec<EmbeddedConfig>, ScanError> {
    // To YAML a carriage return is a line end. Changing it moves no offset.
    let with_line_feeds = lone_return(yaml).map(|_| yaml.replace('\r', "\n"));
    let yaml = with_line_feeds.as_deref().unwrap_or(yaml);
    let body = yaml.strip_prefix('\u{feff}').unwrap_or(yaml);
    let lines = line_starts(body, yaml.len() - body.len());
    let (mut configs, mut frames) = (Vec::new(), Vec::<Frame>::new());
    for event in Parser::new_from_str(body) {
        let (event, span) = event?;
        match event {
            _ if frames.len() > MAX_DEPTH as usize => {
                let cause = format!("it is nested deeper than the limit of {MAX_DEPTH} levels");
                return Err(ScanError::new(span.start, cause));
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                frames.push(Frame { is_mapping, ..Frame::default() });
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                configs.extend(frames.pop().into_iter().flat_map(configs_of_object));
            }
            Event::Scalar(text, style, _, tag) => {
                if let Some(frame @ Frame { is_mapping: true, key: None, .. }) = frames.last_mut() {
                    frame.key = Some(text.into_owned());
                    continue;
                }
                let embed = |key: &str| Embedded {
                    key: key.to_owned(),
                    text: text.to_string(),
                    partial: false,
                    filler: Filler::Nothing,
                    anchors: align(&text, yaml, offset(yaml, &lines, span), style),
                    verbatim: style == ScalarStyle::Literal,
                };
                let key = key_at(&frames, 0);
                // Argo CD and Flux keep a chart's values as one string.
                if is_file
                    && matches!(key, "values" | "values.yaml")
                    && may_hold_configs(text.as_bytes())
                    && let Ok(inner) = find_in(&text, false)
                {
                    let outer = embed(key);
                    let moved =
                        |files: EmbeddedConfig| files.into_iter().map(|it| it.within(&outer));
                    configs.extend(inner.into_iter().map(|files| moved(files).collect()));
                } else if let Some(mut file) = value(&mut frames, &text, embed) {
                    if tag.is_some_and(|tag| tag.suffix == "unsafe") {
                        file.filler = Filler::Nothing;
                    }
                    configs.push(vec![file]);
                }
            }
            Event::Alias(_) => {}
            _ => continue,
        }
        if let Some(frame) = frames.last_mut() {
            // What ended was a key's value, or else a key that is no plain string.
            frame.key = if frame.key.is_some() { None } else { Some(String::new()) };
        }
    }
    Ok(configs)
}

/// The key whose value is being read, or that of a mapping so many levels further out.
fn key_at(frames: &[Frame], depth: usize) -> &str {
    match frames.iter().rev().nth(depth) {
        Some(Frame { is_mapping: true, key: Some(key), .. }) => key,
        _ => "",
    }
}

/// Returns the config that a value is. One in a ConfigMap waits until the object's kind is known.
fn value(frames: &mut [Frame], text: &str, embed: impl Fn(&str) -> Embedded) -> Option<Embedded> {
    let [key, parent, grandparent] = [0, 1, 2].map(|depth| key_at(frames, depth));
    if key == "kind" {
        frames.last_mut()?.kind = text.to_owned();
        return None;
    }
    if parent == "data" && (key.ends_with(".alloy") || looks_like_alloy(text)) {
        let file = embed(key);
        frames.iter_mut().rev().nth(1)?.data.push(file);
        return None;
    }
    // BIND has a `logging` block too, so that counts only where the name says Alloy.
    let is_named_config = key.ends_with("alloy_config") && text.contains("logging {");
    if !is_named_config && !looks_like_alloy(text) {
        return None;
    }
    let helm = if text.contains("{{") { Filler::Helm } else { Filler::Nothing };
    let is_in_variable = (0..frames.len()).any(|depth| key_at(frames, depth).contains("alloy_"));
    let (filler, partial) = match (grandparent, parent, key) {
        (_, "configMap", "content") => (helm, false),
        (_, _, "extraConfig") => (helm, true),
        ("configs", _, "content") => (Filler::Compose, false),
        (_, "copy" | "ansible.builtin.copy", "content") => (Filler::Ansible, true),
        _ if key.ends_with("alloy_config") => (Filler::Ansible, false),
        _ if is_in_variable => (Filler::Ansible, true),
        _ if key.ends_with(".alloy") => (helm, true),
        _ => return None,
    };
    Some(Embedded { partial, filler, ..embed(key) })
}

fn configs_of_object(object: Frame) -> Vec<EmbeddedConfig> {
    // Without a kind it is part of a chart's values. A Secret's data is base64.
    if !matches!(object.kind.as_str(), "ConfigMap" | "") {
        return Vec::new();
    }
    let (directory, single): (Vec<_>, _) =
        object.data.into_iter().partition(|file| file.key.ends_with(".alloy"));
    let single = single.into_iter().map(|file| vec![file]);
    single.chain([directory]).filter(|files| !files.is_empty()).collect()
}

/// Whether a line opens a block that only Alloy has.
pub fn looks_like_alloy(text: &str) -> bool {
    const FAMILIES: [&str; 12] = [
        "prometheus.",
        "loki.",
        "otelcol.",
        "discovery.",
        "local.file",
        "remote.",
        "pyroscope.",
        "import.",
        "faro.",
        "beyla.",
        "mimir.",
        "declare ",
    ];
    let opens = |line: &str| {
        let Some((header, _)) = line.trim_start().split_once('{') else { return false };
        matches!(header.trim_end(), "remotecfg" | "livedebugging")
            || FAMILIES.iter().any(|family| header.starts_with(family))
                && !header.contains(['=', ':', '('])
    };
    text.contains('{') && text.lines().any(opens)
}

fn line_starts(text: &str, base: usize) -> Vec<usize> {
    let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
    std::iter::once(0).chain(breaks).map(|start| base + start).collect()
}

fn offset(yaml: &str, lines: &[usize], span: Span) -> usize {
    let line = lines.get(span.start.line().saturating_sub(1)).copied().unwrap_or(yaml.len());
    let column = yaml.get(line..).and_then(|rest| rest.char_indices().nth(span.start.col()));
    column.map_or(yaml.len(), |(column, _)| line + column)
}

/// YAML adds and removes only blanks, quotes and escapes, so the other characters pair up in order.
fn align(text: &str, yaml: &str, start: usize, style: ScalarStyle) -> Vec<(usize, usize)> {
    let opening = match style {
        ScalarStyle::Plain => 0,
        ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => 1,
        ScalarStyle::Literal | ScalarStyle::Folded => {
            yaml.get(start..).and_then(|header| header.find('\n')).map_or(0, |end| end + 1)
        }
    };
    let mut outer = start + opening;
    let mut anchors = vec![(0, outer)];
    for (inner, character) in text.char_indices().filter(|(_, c)| !c.is_ascii_whitespace()) {
        let width = loop {
            match written(yaml.get(outer..).unwrap_or_default(), style) {
                (width, true) => outer += width,
                (width, false) => break width,
            }
        };
        // An escape stands for its last bytes, so that `\"` is marked at the quote.
        let at = outer + width.saturating_sub(character.len_utf8());
        if anchors.last().is_some_and(|(from, to)| to + (inner - from) != at) {
            anchors.push((inner, at));
        }
        outer += width;
    }
    anchors
}

/// How many bytes the next character is written in, and whether it is a blank.
fn written(rest: &str, style: ScalarStyle) -> (usize, bool) {
    let mut characters = rest.chars();
    match (style, characters.next(), characters.next()) {
        (_, None, _) => (0, false),
        (ScalarStyle::SingleQuoted, Some('\''), _) => (2, false),
        (ScalarStyle::DoubleQuoted, Some('\\'), Some(escape)) => {
            let digits = match escape {
                'x' => 2,
                'u' => 4,
                'U' => 8,
                _ => return (2, escape.is_ascii_whitespace() || "ntrf".contains(escape)),
            };
            let code = rest.get(2..2 + digits).and_then(|hex| u8::from_str_radix(hex, 16).ok());
            (2 + digits, code.is_some_and(|byte| byte.is_ascii_whitespace()))
        }
        (_, Some(character), _) => (character.len_utf8(), character.is_ascii_whitespace()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_style_of_scalar_maps_back_to_the_outer_file() {
        let values = [
            "|\r\n    // é\r\n\r\n    a \"b\" {\r\n      HERE = 1 }\r\n",
            "|2-\n\n      a \"b\" { HERE = 1 }\n",
            ">\n    a \"b\" {\n\n    HERE = 1 }\n",
            "\"a \\\"b\\\" {\\n\\t// \\u00e9\\x20\\\n    \\ \\nHERE = 1 }\"\n",
            "'// it''s\n\n    HERE = 1'\n",
        ];
        for value in values {
            let yaml = format!("\u{feff}# é\ndata:\n  c.alloy: {value}kind: ConfigMap\n");
            let configs = find(&yaml).unwrap();
            let file = &configs[0][0];

            let inner = file.text.find("HERE").unwrap();
            assert_eq!(file.outer_offset(inner), yaml.find("HERE").unwrap(), "{value}");
        }
    }

    #[test]
    fn nesting_has_a_limit() {
        assert!(find(&"- ".repeat(256)).is_ok());
        assert!(find(&"- ".repeat(257)).unwrap_err().info().contains("limit of 256"));
    }

    #[test]
    fn only_alloy_is_taken() {
        let yaml = "kind: ConfigMap\ndata:\n  a.alloy: x\n  n.conf: 'http { }'\n  b.alloy: y\n---\n\
                    kind: Secret\ndata:\n  c.alloy: eA==\n---\n\
                    alloy:\n  configMap:\n    content: 'loki.echo \"e\" { }'\n";
        let keys = |files: &EmbeddedConfig| files.iter().map(|f| f.key.clone()).collect();

        let found: Vec<Vec<_>> = find(yaml).unwrap().iter().map(keys).collect();
        assert_eq!(found, [vec!["a.alloy", "b.alloy"], vec!["content"]]);
    }
}
