//! What a config's values come to at run time, from Alloy's variables and the files that it names.

use std::cell::Cell;

use alloy_host_diagnostic::secret::Secret;
use alloy_host_model::flow::Node;
use alloy_host_model::{Block, Kind, Value};

use crate::subject::Variables;
use alloy_host_host::identity::Disk;

/// More steps than any real value takes. They end a cycle, or a text that doubles at each step.
const MAX_STEPS: u32 = 200;

/// Why a value is not known, to follow "not checked:".
pub type Unknown = &'static str;

pub const NO_VARIABLES: Unknown =
    "Alloy's variables are not known; run as root, or give `--env-file`";
const COMPUTED: Unknown = "a setting is known only to the running Alloy";

/// The settings of one component, in the copy of its module that runs.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub node: Node<'a>,
    pub variables: Option<&'a Variables>,
    pub disk: &'a Disk<'a>,
}

impl<'a> Settings<'a> {
    /// `None` if it is not written, or empty.
    pub fn get(self, block: Block<'a>, name: &str) -> Result<Option<Secret>, Unknown> {
        let text = block.value(name).map(|value| self.resolve(value)).transpose()?;
        Ok(text.filter(|text| !text.expose().is_empty()))
    }

    /// What is written in `name`, or else what is in the file that `file` names.
    pub fn or_file(
        self,
        block: Block<'a>,
        name: &str,
        file: &str,
    ) -> Result<Option<Secret>, Unknown> {
        match self.get(block, file)? {
            Some(path) => Ok(Some(Secret::new(self.read(path.expose())?.trim()))),
            None => self.get(block, name),
        }
    }

    pub fn resolve(self, value: &'a Value<'a>) -> Result<Secret, Unknown> {
        self.text(value, &Cell::new(MAX_STEPS)).map(Secret::new)
    }

    pub fn read(self, path: &str) -> Result<String, Unknown> {
        let bytes =
            self.disk.read(path).map_err(|_| "a file that the config names can't be read")?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn text(self, value: &'a Value<'a>, steps: &Cell<u32>) -> Result<String, Unknown> {
        steps.set(steps.get().checked_sub(1).ok_or(COMPUTED)?);
        match &value.kind {
            Kind::Null => Ok(String::new()),
            Kind::Sum(parts) => parts.iter().map(|part| self.text(part, steps)).collect(),
            Kind::Export { component, .. } => {
                let source = self.node.config.component(*component);
                let written = |name| source.value(name).ok_or(COMPUTED);
                match (source.builtin(), self.node.user()) {
                    ("local.file", _) => self.read(&self.text(written("filename")?, steps)?),
                    ("argument", Some(user)) => match user.value(source.label()) {
                        Some(given) => Self { node: user, ..self }.text(given, steps),
                        None => self.text(written("default")?, steps),
                    },
                    _ => Err(COMPUTED),
                }
            }
            Kind::Call { function, arguments } => match (function.name, &**arguments) {
                ("convert.nonsensitive", [inner]) => self.text(inner, steps),
                ("string.trim_space", [inner]) => Ok(self.text(inner, steps)?.trim().to_owned()),
                ("string.trim_prefix", [text, prefix]) => {
                    let (text, prefix) = (self.text(text, steps)?, self.text(prefix, steps)?);
                    Ok(text.strip_prefix(&prefix).unwrap_or(&text).to_owned())
                }
                _ => self.computed(value),
            },
            _ => self.computed(value),
        }
    }

    fn computed(self, value: &Value) -> Result<String, Unknown> {
        let variable =
            |key: &str| Some(self.variables?.get(key).map_or("", Secret::expose).to_owned());
        let needs_variables = self.variables.is_none() && !variables_in(value).is_empty();
        value.resolve(&variable).ok_or(if needs_variables { NO_VARIABLES } else { COMPUTED })
    }
}

fn variables_in<'v>(value: &'v Value) -> Vec<&'v str> {
    let mut keys = Vec::new();
    value.walk(&mut |part| keys.extend(part.env_key()));
    keys
}

/// Where the operator changes a setting: its variable, or the first of `names` that is written.
pub fn origin(block: Block, names: &[&str]) -> String {
    let Some((name, value)) = names.iter().find_map(|name| Some((name, block.value(name)?))) else {
        return format!("`{}` in `{}`", names.first().unwrap_or(&""), block.name());
    };
    // systemd sets that one, so the operator can't have got it wrong.
    match variables_in(value).into_iter().find(|name| *name != "CREDENTIALS_DIRECTORY") {
        Some(variable) => variable.to_owned(),
        None => format!("`{name}` on {}", block.config.line_of(value.at, block.span())),
    }
}
