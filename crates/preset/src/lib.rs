//! A spec in, a `Desired` out. Only the checks that the engine leaves to us look at the host.

mod backend;
#[cfg(target_os = "linux")]
mod checks;
mod config;
#[cfg(target_os = "linux")]
mod config_tests;
pub mod decdn;
mod desired;
#[cfg(target_os = "linux")]
mod endpoints;
mod extra;
mod findings;
pub mod own;
mod rendered;
mod sandbox;
mod secret_file;
mod sinks;
mod spool;
mod unit;
mod withheld;

use std::io::Write;

pub use alloy_host_desired::JOURNAL_GROUPS;
use alloy_host_desired::{CONFIG_MARKER, SIGNATURE, UNIT_MARKER};
#[cfg(target_os = "linux")]
pub use checks::SpecChecks;
use config::{config, pipelines};
pub use desired::desired;
pub use rendered::Rendered;
pub use secret_file::known_secrets;

use crate::code;
use crate::diagnostic::Diagnostic;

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
        ($name, include_str!(concat!("../../", $directory, "/", $name)))
    };
}
use template;

#[cfg(test)]
mod tests;
