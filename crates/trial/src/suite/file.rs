//! Reads a `*.test.yaml` file.

use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::load::unreadable;

use super::pattern::Pattern;
use super::yaml::{self, Kind, Node, TestNode};
use crate::item::Labels;
use crate::plan::Entrance;
use crate::secrets::Secrets;
use crate::{Result, code};

pub const SUFFIXES: [&str; 2] = [".test.yaml", ".test.yml"];
/// What `constants.hostname` is, so that a case passes on every machine.
pub const HOSTNAME: &str = "test-host";
const MAX_MEGABYTES: usize = 16;

/// The settings of a case or a file. A case's settings override its file's.
const SETTINGS: [&str; 6] = ["at", "labels", "target", "env", "skip", "hostname"];
const FILE_KEYS: [&str; 4] = ["version", "config", "spec", "cases"];
const CASE_KEYS: [&str; 6] = ["name", "input", "input_file", "outputs", "contains", "excludes"];

pub struct TestFile {
    pub path: PathBuf,
    pub text: String,
    pub subject: Subject,
    pub defaults: Settings,
    pub cases: Vec<Case>,
}

/// What a file tests.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Config(PathBuf),
    /// The config that these spec files render.
    Spec(Vec<PathBuf>),
}

impl Subject {
    pub(super) fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Config(path) => std::slice::from_ref(path),
            Self::Spec(files) => files,
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    pub entrance: Entrance,
    pub labels: Labels,
}

pub struct Case {
    pub name: String,
    pub line: usize,
    /// The indentation of its keys.
    pub column: usize,
    pub settings: Settings,
    pub input: Input,
    /// The expected outputs, with the line of their key.
    pub outputs: Option<(usize, Vec<Pattern>)>,
    pub contains: Vec<Pattern>,
    pub excludes: Vec<Pattern>,
}

#[derive(PartialEq)]
pub enum Input {
    Text(String),
    File(PathBuf),
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = alloy_host_fs::open_regular(path)
        .and_then(|file| alloy_host_fs::read_limited(file, MAX_MEGABYTES));
    read.map_err(|error| unreadable(path, &error))
}

impl TestFile {
    pub fn read(path: &Path) -> Result<Self> {
        let not_text = |_| {
            Diagnostic::error(code::BAD_TEST, "this is not UTF-8")
                .help("save it as UTF-8")
                .file(path)
        };
        Self::parse(path, String::from_utf8(read_bytes(path)?).map_err(not_text)?)
    }

    pub fn parse(path: &Path, text: String) -> Result<Self> {
        yaml::parse(&text)
            .and_then(|root| Self::of(path, text, &root))
            .map_err(|error| error.file(path))
    }

    fn of(path: &Path, text: String, root: &Node) -> Result<Self> {
        match root.get("version") {
            Some(version) if version.text()? == "1" => {}
            Some(version) => {
                return Err(version
                    .error("only version 1 of this format is known")
                    .help("upgrade alloy-host"));
            }
            None => {
                return Err(root
                    .error("`version` is missing")
                    .help("start the file with `version: 1`"));
            }
        }
        root.only(&[&FILE_KEYS[..], &SETTINGS].concat())?;
        let directory = path.parent().unwrap_or(Path::new(""));
        let subject = match (root.get("config"), root.get("spec")) {
            (Some(_), Some(spec)) => {
                return Err(spec.error("a file tests a `config` or a `spec`, not both"));
            }
            (Some(config), None) => Subject::Config(directory.join(config.text()?)),
            (None, Some(spec)) => {
                Subject::Spec(spec.texts()?.iter().map(|file| directory.join(file)).collect())
            }
            (None, None) => Subject::Config(config_beside(path)),
        };
        let defaults = Settings::initial().with(root)?;
        let listed = root.get("cases").map_or(Ok(&[][..]), Node::list)?;
        if listed.is_empty() {
            return Err(root
                .error("the file has no cases")
                .help("`alloy-host try --save FILE` adds one"));
        }
        let (mut cases, mut names) = (Vec::new(), std::collections::HashSet::new());
        for node in listed {
            let case = Case::of(node, &defaults, directory)?;
            if !names.insert(case.name.clone()) {
                return Err(node.error(format!("two cases are named `{}`", case.name)));
            }
            cases.push(case);
        }
        Ok(Self { path: path.to_owned(), text, subject, defaults, cases })
    }
}

/// `app.alloy` for `app.test.yaml`, or else the directory.
fn config_beside(test: &Path) -> PathBuf {
    let name = test.file_name().unwrap_or_default().to_string_lossy();
    let stem = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    let directory =
        test.parent().filter(|path| !path.as_os_str().is_empty()).unwrap_or(Path::new("."));
    Some(test.with_file_name(format!("{stem}.alloy")))
        .filter(|path| path.exists())
        .unwrap_or_else(|| directory.to_owned())
}

impl Settings {
    pub fn initial() -> Self {
        Self {
            entrance: Entrance { hostname: Some(HOSTNAME.to_owned()), ..Entrance::default() },
            labels: Labels::new(),
        }
    }

    fn with(mut self, node: &Node) -> Result<Self> {
        let Entrance { at, target, env, skip, hostname } = &mut self.entrance;
        for (key, value) in node.pairs()? {
            match key.text()? {
                "at" => value.text()?.clone_into(at),
                "hostname" => *hostname = Some(value.text()?.to_owned()),
                "skip" => *skip = value.texts()?,
                "labels" => self.labels.extend(value.labels()?),
                "target" => target.extend(value.labels()?),
                "env" => env.extend(value.labels()?),
                _ => {}
            }
        }
        Ok(self)
    }
}

impl Case {
    fn of(node: &Node, defaults: &Settings, directory: &Path) -> Result<Self> {
        node.only(&[&CASE_KEYS[..], &SETTINGS].concat())?;
        let name = node
            .get("name")
            .ok_or_else(|| node.error("this case has no `name`"))?
            .text()?
            .to_owned();
        let settings = defaults.clone().with(node)?;
        if settings.entrance.at.is_empty() {
            return Err(node
                .error("this case has no `at`")
                .help("name the component that the input is for, here or above `cases`"));
        }
        let input = match (node.get("input"), node.get("input_file")) {
            (Some(input), None) => Input::Text(input_text(input)?),
            (None, Some(file)) => Input::File(directory.join(file.text()?)),
            _ => return Err(node.error("a case has either `input` or `input_file`")),
        };
        let patterns =
            |list: &Node| list.list()?.iter().map(Pattern::read).collect::<Result<Vec<_>>>();
        let listed = |key| node.get(key).map_or(Ok(Vec::new()), patterns);
        let outputs =
            node.entry("outputs").map(|(key, list)| patterns(list).map(|all| (key.line, all)));
        let (line, column) =
            node.pairs()?.first().map_or((0, 0), |(key, _)| (key.line, key.column));
        Ok(Self {
            name,
            line,
            column,
            settings,
            input,
            outputs: outputs.transpose()?,
            contains: listed("contains")?,
            excludes: listed("excludes")?,
        })
    }

    /// The secrets in its `env` and its `input_file`. Those in `input` are made up, so that a case can
    /// look for them.
    pub fn secrets(&self) -> Secrets {
        let sample = match &self.input {
            // A file that can't be read fails the case elsewhere.
            Input::File(path) => read_bytes(path).unwrap_or_default(),
            Input::Text(_) => Vec::new(),
        };
        Secrets::of(&[&self.settings.entrance.env], &String::from_utf8_lossy(&sample))
    }

    pub fn must_assert(&self) -> Result<()> {
        if !self.asserts_nothing() {
            return Ok(());
        }
        let error =
            Diagnostic::error(code::BAD_TEST, format!("the case `{}` asserts nothing", self.name));
        Err(error
            .help("add `outputs`, `contains` or `excludes`; `--update` writes `outputs`")
            .line(self.line))
    }

    pub fn asserts_nothing(&self) -> bool {
        self.outputs.is_none() && self.contains.is_empty() && self.excludes.is_empty()
    }
}

/// Each item of a list is a line, and a map is a line of JSON.
fn input_text(node: &Node) -> Result<String> {
    match &node.kind {
        Kind::List(items) => items.iter().map(|item| Ok(input_text(item)? + "\n")).collect(),
        Kind::Map(_) => node.json(),
        _ => node.text().map(str::to_owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schema_has_the_keys_that_are_read() {
        let schema: serde_json::Value = serde_json::from_str(super::super::SCHEMA).unwrap();
        for (object, own) in [(&schema, &FILE_KEYS[..]), (&schema["$defs"]["case"], &CASE_KEYS)] {
            let mut listed: Vec<_> =
                object["properties"].as_object().unwrap().keys().map(String::as_str).collect();
            let mut read = [own, &SETTINGS].concat();
            listed.sort_unstable();
            read.sort_unstable();
            assert_eq!(listed, read);
        }
    }

    #[test]
    fn a_mistake_is_named_at_its_line() {
        let start = "version: 1\nat: a.b\ncases:\n  - name: x\n";
        for (rest, line, words) in [
            ("    imput: a", 5, "no key `imput`"),
            ("    outputs: []", 4, "either `input` or"),
            ("    input: a\n    input: b", 6, "given twice"),
            ("    input: “a”", 5, "curly quotes"),
            ("    input: a\n    contains:\n      - line: {\"a\": 1}", 7, "must be a text, null"),
            ("    input: a\n    contains: [{line: {regex: '('}}]", 6, "unclosed group"),
            ("    input: a\n    contains: [{value: many}]", 6, "must be a number"),
            ("    input: a\n  - {name: x, input: b}", 6, "two cases"),
            ("    input: [a\n", 6, "not YAML"),
            ("    input:\u{a0}a\n    outputs: []", 5, "no-break"),
            ("    input: a\n\u{a0}\u{a0}\u{a0}\u{a0}outputs: []", 6, "no-break"),
            ("    input: !important notice", 5, "for a tag"),
            (&format!("    input: {}", "[".repeat(300)), 5, "over 64 deep"),
        ] {
            let error =
                TestFile::parse(Path::new("a.test.yaml"), format!("{start}{rest}")).err().unwrap();
            assert!(error.message.contains(words) && error.line == Some(line), "{rest}: {error:?}");
        }
    }
}
