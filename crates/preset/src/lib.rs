//! A spec in, a `Desired` out. It does not look at the host.

pub mod alerts;
pub mod backend;
mod beside;
mod config;
pub mod decdn;
mod desired;
mod extra;
mod findings;
mod gates;
pub mod other_agents;
mod rendered;
mod sandbox;
pub mod secret_file;
mod sinks;
pub mod spec;
mod spool;
mod unit;
mod whole_config;
mod withheld;

use std::io::Write;

pub use alloy_host_desired::JOURNAL_GROUPS;
use alloy_host_desired::{CONFIG_MARKER, SIGNATURE, UNIT_MARKER};
use alloy_host_diagnostic::{Diagnostic, code};
pub use desired::desired;
pub use gates::{MissingGrant, missing_grants};
pub use rendered::Rendered;
pub use secret_file::known_secrets;
pub use whole_config::{Files, OwnFiles, WholeConfig};

type Escape = fn(&str, &mut dyn Write) -> std::io::Result<()>;

/// Renders the first template, which may include the others. Every value goes through `escape`.
fn fill(
    templates: &[(&'static str, &str)],
    escape: Escape,
    values: &serde_json::Value,
) -> Result<String, Diagnostic> {
    let mut tera = tera::Tera::new();
    tera.autoescape_on([".tera"]);
    tera.set_escape_fn(escape);
    let first = templates.first().map_or("", |(name, _)| name);
    let rendered = tera
        .add_raw_templates(templates.iter().copied())
        .and_then(|()| tera.render(first, &tera::Context::from_serialize(values)?));
    rendered.map_err(|error| broken(&error.to_string()))
}

fn broken(cause: &str) -> Diagnostic {
    Diagnostic::error(code::INVALID_VALUE, format!("a built-in template fails: {cause}"))
        .help("report this as a bug")
}

/// A template's name, with its text.
macro_rules! template {
    ($directory:literal, $name:literal) => {
        ($name, include_str!(concat!("../", $directory, "/", $name)))
    };
}
pub(crate) use template;

#[cfg(test)]
mod tests;
