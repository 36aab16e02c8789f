//! The spec that a host has stored, as the base of a run.

use alloy_host_converge::Loaded;
use alloy_host_desired::Stored;
use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::private_file::PrivateFile;
use alloy_host_preset::spec::{Checked, Request};
use alloy_host_runtime::env_file::EnvFile;
use serde_json::{Value as Json, json};

const ENVIRONMENT: &str = "environment";

/// The receipt names the secrets of `environment`, and their values are read back from their file.
pub fn check(request: &Request, loaded: &Loaded) -> Result<Checked, Diagnostic> {
    let has_secrets = |stored: &&Stored| !stored.private_variables.is_empty();
    let base = if request.documents.is_empty() { loaded.stored() } else { None };
    let Some(mut stored) = base.filter(has_secrets).cloned() else {
        return request.check(base);
    };
    let file = PrivateFile::read(PRIVATE_FILE).unwrap_or_default();
    let file = EnvFile::parse(file.bytes().unwrap_or_default());
    // A run that was to move them from an older receipt to the file may have been killed.
    let older = loaded.applied().and_then(|applied| applied.keys.get(ENVIRONMENT));
    let mut lost = Vec::new();
    if let Json::Object(table) = stored.keys.entry(ENVIRONMENT.into()).or_insert(json!({})) {
        for name in &stored.private_variables {
            let value = file.get(name).map(|entry| Json::from(entry.value.expose()));
            let value = value.or_else(|| older?.get(name).cloned());
            if value.is_none() {
                lost.push(name);
            }
            table.insert(name.clone(), value.unwrap_or(json!("")));
        }
    }
    let mut checked = request.check(Some(&stored))?;
    lost.retain(|name| checked.spec.environment.0.get(*name).is_some_and(String::is_empty));
    if checked.spec.enabled {
        checked.diagnostics.extend(lost.into_iter().map(|name| lost_variable(name)));
    }
    Ok(checked)
}

fn lost_variable(name: &str) -> Diagnostic {
    let message =
        format!("the value of `key:environment.{name}` was in {PRIVATE_FILE} alone, and is gone");
    let help =
        format!("run `alloy-host apply -f SPEC`, or drop it with `--set environment-={name}`");
    Diagnostic::error(code::SECRET_KEY_MISSING, message).file(PRIVATE_FILE).help(help)
}

/// Adoption happens once, though a spec or an inventory goes on saying `adopt = true`.
pub fn has_adopted(loaded: &Loaded) -> bool {
    let applied = loaded.applied().and_then(|applied| Request::default().check(Some(applied)).ok());
    applied.is_some_and(|Checked { spec, .. }| spec.enabled && spec.adopt)
}

/// A pull does not write the file of `environment`, so the receipt must go on saying what it said.
pub fn keep_environment(applied: &Stored, next: &mut Stored) {
    next.private_variables = applied.private_variables.clone();
    if let Some(environment) = applied.keys.get(ENVIRONMENT) {
        next.keys.insert(ENVIRONMENT.into(), environment.clone());
    }
}
