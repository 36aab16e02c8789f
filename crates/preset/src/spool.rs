//! The spool's settings and units.

use alloy_host_desired::Credential;
use alloy_host_desired::spool::{Route, SETTINGS_FORMAT, Settings, Spool, Value};
use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_diagnostic::Diagnostic;
use serde_json::json;

use super::unit::{assignment, escape, marked};
use super::{backend, broken, fill, template};
use crate::spec::Spec;

/// `None` if the spec has no use for one.
pub fn spool(spec: &Spec) -> Result<Option<Spool>, Diagnostic> {
    if !spec.has_spool() {
        return Ok(None);
    }
    let settings = Settings {
        format: SETTINGS_FORMAT,
        address: spec.spool_address(),
        sender: spec.user.to_string(),
        size_mb: spec.buffer_size_mb.get(),
        routes: backend::routes(spec),
    };
    let settings_text = toml::to_string(&settings).map_err(|error| broken(&error.to_string()))?;
    let (credentials, variables) = (credentials(spec), settings.variables());
    let is_read = |name: &String| variables.contains(&name.as_str());
    let environment = spec.public_variables().into_iter().filter(|(name, _)| is_read(name));
    let values = json!({
        "address": settings.address,
        "own_binary": spec.own_binary(),
        "environment": Vec::from_iter(environment.map(assignment)),
        "private_file": spec.private_variables().keys().any(is_read).then_some(PRIVATE_FILE),
        "secret_file": spec.secret_file,
        "credentials": Vec::from_iter(credentials.iter().map(|it| [&it.name, &it.path])),
    });
    Ok(Some(Spool {
        settings_text: marked(settings_text),
        service: marked(fill(
            &[template!("units", "alloy-host-spool.service.tera")],
            escape,
            &values,
        )?),
        socket: marked(fill(
            &[template!("units", "alloy-host-spool.socket.tera")],
            escape,
            &values,
        )?),
        settings,
        credentials,
    }))
}

/// The files that its routes name.
pub fn credentials(spec: &Spec) -> Vec<Credential> {
    let routes = backend::routes(spec);
    let is_named = |name: &str| {
        let mut values = routes.values().flat_map(Route::values);
        values.any(|value| matches!(value, Value::File { credential, .. } if credential == name))
    };
    spec.credentials().into_iter().filter(|file| is_named(&file.name)).collect()
}
