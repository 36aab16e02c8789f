//! What the engine leaves to us: the spec's faults, the config's lint, the node, and the probes.

use alloy_host_converge::{Checks, Stage};
use alloy_host_doctor::endpoint::Protocol;
use alloy_host_doctor::probe;

use super::decdn::node::Node;
use super::endpoints::endpoints;
use crate::cloud::expiry;
use crate::code;
use crate::diagnostic::{Diagnostic, Level};
use crate::lint::install::env_file::EnvFile;
use crate::spec::Checked;

pub struct SpecChecks<'a> {
    pub checked: &'a Checked,
    pub pipelines: &'a str,
    /// `preflight` probes the endpoints too.
    pub is_online: bool,
}

impl Checks for SpecChecks<'_> {
    fn check(&self, stage: Stage, variables: Option<&EnvFile>) -> Vec<Diagnostic> {
        let spec = &self.checked.spec;
        let mut found = Vec::new();
        match stage {
            Stage::Spec => found.extend(self.checked.diagnostics.clone()),
            Stage::Gates => {
                found.extend(spec.node_config.as_ref().and_then(|_| Node::observe(spec).refusal()));
                if self.checked.is_valid() {
                    let keys = variables
                        .map(|file| file.entries.iter().map(|it| it.key.clone()).collect());
                    found.extend(super::findings(spec, self.pipelines, keys));
                }
            }
            Stage::Preflight => {
                found.extend(Node::observe(spec).findings(spec, Level::Warning));
                found.extend(match variables {
                    _ if !self.is_online => Vec::new(),
                    Some(variables) => self.probe(variables, Some(Level::Error)),
                    None => {
                        let message =
                            "the credentials were not probed, as the secret file can't be read";
                        vec![Diagnostic::note(code::NOT_CHECKED, message)]
                    }
                });
            }
            // A changed secret that is rejected must not replace one that works.
            Stage::Load { is_rotation } => {
                let silence = is_rotation.then_some(Level::Warning);
                found.extend(variables.into_iter().flat_map(|it| self.probe(it, silence)));
            }
            Stage::Status => {
                found.extend(Node::observe(spec).findings(spec, Level::Error));
                let at =
                    variables.and_then(|file| file.get(expiry::KEY)).map(|it| it.value.expose());
                found.extend(at.filter(|at| !at.is_empty()).and_then(expiry::finding));
            }
        }
        found
    }

    fn locate(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic {
        self.checked.layers.locate(key, diagnostic)
    }
}

impl SpecChecks<'_> {
    /// Asks Fleet Management. With the level of an endpoint that gives no answer, it asks the sinks too.
    fn probe(&self, variables: &EnvFile, silence: Option<Level>) -> Vec<Diagnostic> {
        let spec = &self.checked.spec;
        let (fleet, sinks): (Vec<_>, Vec<_>) =
            endpoints(spec, variables).into_iter().partition(|it| it.protocol == Protocol::Fleet);
        let of_sinks = silence.into_iter().flat_map(|silence| probe::credentials(&sinks, silence));
        let of_fleet =
            fleet.iter().filter_map(probe::fleet).map(|(is_rejected, cause)| Diagnostic {
                code: if is_rejected { code::FLEET_REJECTED } else { code::FLEET_UNAVAILABLE },
                message: format!("Alloy would exit, as it could not register: {}", cause.message),
                ..cause
            });
        of_sinks.map(|finding| finding.file(&*spec.secret_file)).chain(of_fleet).collect()
    }
}
