//! The endpoints of a config that is not installed yet.

use std::collections::BTreeMap;

use alloy_host_backend::endpoint::Endpoint;
use alloy_host_diagnostic::secret::Secret;
use alloy_host_model::Config;

use crate::survey::Survey;
use alloy_host_host::identity::Disk;

/// The endpoints of the sinks that data reaches, if their credentials can be known.
pub fn endpoints<'a>(
    config: &'a Config<'a>,
    variables: &'a BTreeMap<String, Secret>,
    disk: &'a Disk<'a>,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<Endpoint> {
    let survey = Survey::of(config, Some(variables), disk, None);
    let sinks = survey.paths.into_values().flat_map(|path| path.sinks);
    let sinks = sinks.filter(|sink| sink.place.0.as_ref().is_some_and(|(file, _)| is_wanted(file)));
    let clients = sinks.flat_map(|sink| sink.clients).flatten();
    clients.filter(|it| it.unknown_credentials.is_none()).map(|it| it.endpoint).collect()
}
