//! Reads the variables of a template: its role's, and those in the files that the user names.
//!
//! A secret is dropped as it is read, so nothing later can show it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::names::{may_name_secret, names_secret};
use alloy_host_diagnostic::secret::{is_secret, mask};
use alloy_host_diagnostic::text::lone_return;
use alloy_host_jinja::{Data, Variables};
use alloy_host_model::load::{Document, unreadable};
use alloy_host_model::yaml::{self, Kind, Node};

use crate::driver::Settings;

const MAX_MEGABYTES: usize = 8;
/// How far below `templates/` a role's template may lie.
const MAX_SUBDIRECTORIES: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct KnownVariables {
    pub values: Variables,
    /// The user has named variables, so the values are a host's, and not just a role's defaults.
    pub are_given: bool,
    /// The role's files that could not be read.
    pub unread: Vec<String>,
}

/// The variables in the files of `--vars`. A later file wins. `None` if there is no such file.
pub fn read_given(paths: &[PathBuf]) -> Result<Option<Variables>, Diagnostic> {
    let mut all = None;
    for path in paths {
        let variables = parse(path, &Document::read(path)?.bytes)?;
        all.get_or_insert_with(Variables::default).extend(variables);
    }
    Ok(all)
}

impl KnownVariables {
    /// For a template at `path`: its role's defaults and vars, then the settings' files, then `given`.
    pub fn for_template(
        path: &Path,
        settings: &Settings,
        given: Option<&Variables>,
    ) -> Result<Self, Diagnostic> {
        let mut known = Self::default();
        if let Some(role) = role_of(path) {
            ["defaults", "vars"].into_iter().for_each(|kind| known.read_role(&role, kind));
        }
        known.with_given(settings, given)
    }

    /// For a template in a YAML file: the variables at the top of that file serve as defaults.
    pub fn for_yaml(
        path: &Path,
        bytes: &[u8],
        settings: &Settings,
        given: Option<&Variables>,
    ) -> Result<Self, Diagnostic> {
        if !crate::driver::yaml::may_hold_templates(bytes) {
            return Ok(Self::default());
        }
        let values = parse(path, bytes).unwrap_or_default();
        Self { values, ..Self::default() }.with_given(settings, given)
    }

    /// The variables that are one expression of others, as in `enabled: "{{ url != '' }}"`. They say
    /// which conditions go together, whatever the other variables hold.
    pub(super) fn derived(&self) -> Variables {
        let mut derived = self.values.clone();
        derived.retain(|_, data| match &**data {
            Data::Template(text) => text.rfind("{{") == Some(0) && text.trim_end().ends_with("}}"),
            _ => false,
        });
        derived
    }

    fn with_given(
        mut self,
        settings: &Settings,
        given: Option<&Variables>,
    ) -> Result<Self, Diagnostic> {
        for path in &settings.vars {
            self.values.extend(read(path)?);
        }
        self.values.extend(given.cloned().unwrap_or_default());
        self.are_given = given.is_some() || !settings.vars.is_empty();
        if !self.are_given {
            // A role leaves a default empty for the inventory to fill in.
            self.values.retain(|_, data| !is_empty(data));
            self.values.values_mut().for_each(|data| hide_empty_texts(Rc::make_mut(data)));
        }
        Ok(self)
    }

    /// Reads `KIND/main.yml`, or the files in `KIND/main/`. A link out of the role is not followed.
    fn read_role(&mut self, role: &Path, kind: &str) {
        let main = role.join(kind).join("main");
        let mut paths = ["yml", "yaml", "json", ""].map(|it| main.with_extension(it)).to_vec();
        let mut parts: Vec<_> =
            main.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        parts.retain(|path| {
            path.extension().is_some_and(|it| it == "yml" || it == "yaml" || it == "json")
        });
        parts.sort();
        paths.extend(parts);
        for path in paths.iter().filter(|path| path.exists() && !path.is_dir()) {
            let is_inside = path.canonicalize().is_ok_and(|real| real.starts_with(role));
            if is_inside && let Ok(variables) = read(path) {
                self.values.extend(variables);
            } else {
                self.unread.push(path.strip_prefix(role).unwrap_or(path).display().to_string());
            }
        }
    }
}

/// The directory that holds the `templates/` which holds the template.
pub fn role_of(template: &Path) -> Option<PathBuf> {
    let directory = Path::new(".").join(template.parent()?).canonicalize().ok()?;
    let mut above = directory.ancestors().take(MAX_SUBDIRECTORIES + 1);
    above.find(|directory| directory.ends_with("templates"))?.parent().map(Path::to_owned)
}

fn is_empty(data: &Data) -> bool {
    match data {
        Data::Null => true,
        Data::Template(text) | Data::Text(text) => text.is_empty(),
        Data::List(items) => items.is_empty(),
        Data::Map(pairs) => pairs.is_empty(),
        _ => false,
    }
}

/// Makes the empty members of a default, such as `loki: {url: ""}`, unknown.
fn hide_empty_texts(data: &mut Data) {
    match data {
        Data::Map(pairs) => pairs.iter_mut().for_each(|(_, value)| hide_empty_texts(value)),
        _ if is_empty(data) => *data = Data::Unknown,
        _ => {}
    }
}

fn read(path: &Path) -> Result<Variables, Diagnostic> {
    let file = alloy_host_fs::open_regular(path);
    let bytes = file.and_then(|file| alloy_host_fs::read_limited(file, MAX_MEGABYTES));
    parse(path, &bytes.map_err(|error| unreadable(path, &error))?)
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Variables, Diagnostic> {
    let invalid = |cause: &str, help: &str| unreadable(path, &cause).help(help);
    if bytes.len() > MAX_MEGABYTES << 20 {
        return Err(invalid(
            &format!("it is over {MAX_MEGABYTES} MB"),
            "give only the variables that matter",
        ));
    }
    let text = alloy_host_syntax::decode(bytes)
        .map_err(|_| invalid("it is not UTF-8", "save it as UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.starts_with("$ANSIBLE_VAULT") {
        return Err(invalid(
            "Ansible Vault has encrypted it",
            "leave it out: secrets are never needed",
        ));
    }
    let with_line_feeds = lone_return(text).map(|_| text.replace('\r', "\n"));
    let root = yaml::parse(with_line_feeds.as_deref().unwrap_or(text)).map_err(|fault| {
        let help = fault.cause.help().unwrap_or("variables are given in YAML or JSON");
        invalid(&fault.cause.words(), help).at(fault.line, fault.column + 1)
    })?;
    let pairs = match &root.kind {
        Kind::Map(pairs) => pairs.as_slice(),
        Kind::Null { .. } => &[],
        _ => return Err(invalid("it holds no variables", "write one `name: value` a line")),
    };
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_secret_file = name.contains("vault") || name.contains("secret");
    let variable = |(name, value): &(Node, Node)| {
        let name = name.as_str()?;
        Some((name.to_owned(), Rc::new(data(value, is_secret_file || is_secret_name(name)))))
    };
    Ok(pairs.iter().filter_map(variable).collect())
}

fn is_secret_name(name: &str) -> bool {
    // `key` alone names the half of a pair that is no secret.
    name != "key" && may_name_secret(name)
        || name.starts_with("vault_")
        || name.split(['_', '-']).any(|word| names_secret(word) && !name.ends_with("_file"))
}

/// A value as Ansible reads it, which is by the rules of YAML 1.1.
fn data(node: &Node, is_under_secret_name: bool) -> Data {
    let (text, is_plain) = match &node.kind {
        Kind::Null { .. } => return Data::Null,
        Kind::List(items) => {
            return Data::List(items.iter().map(|item| data(item, is_under_secret_name)).collect());
        }
        Kind::Map(pairs) => {
            let pair = |(key, value): &(Node, Node)| {
                let is_secret = is_under_secret_name || key.as_str().is_some_and(is_secret_name);
                (data(key, false), data(value, is_secret))
            };
            return Data::Map(pairs.iter().map(pair).collect());
        }
        Kind::Text { text, is_plain } => (text.as_str(), *is_plain),
    };
    let typed = if is_plain { scalar(text) } else { None };
    let refers_to_another =
        text.strip_prefix("{{").and_then(|it| it.strip_suffix("}}")).is_some_and(|name| {
            name.trim().chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | '.'))
        });
    match (typed, node.tag.as_deref()) {
        (Some(flag @ Data::Bool(_)), _) => flag,
        (_, Some("vault" | "vault-encrypted")) => Data::Secret,
        // Whether the other variable is set is not known, and its value must not be used here.
        _ if is_under_secret_name && refers_to_another => Data::Unknown,
        _ if is_under_secret_name && !text.is_empty() => Data::Secret,
        _ if !text.contains('\n') && (is_secret("", text) || mask(text) != text) => Data::Secret,
        (Some(number), _) => number,
        (None, Some("unsafe")) => Data::Text(text.into()),
        (None, _) => Data::Template(text.into()),
    }
}

/// A boolean or a number. `None` if the text is neither.
fn scalar(text: &str) -> Option<Data> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
            return Some(Data::Bool(true));
        }
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            return Some(Data::Bool(false));
        }
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            return None;
        }
        _ => {}
    }
    let digits = text.replace('_', "");
    if digits.contains('.') {
        return digits.parse().ok().map(Data::Float);
    }
    let number = match (digits.strip_prefix("0x"), digits.strip_prefix('0')) {
        (Some(hexadecimal), _) => i64::from_str_radix(hexadecimal, 16),
        (_, Some(octal)) if !octal.is_empty() => i64::from_str_radix(octal, 8),
        _ => digits.parse(),
    };
    number.ok().map(Data::Int)
}
