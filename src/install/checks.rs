//! What the engine leaves to us: the spec's faults, the config's lint, the node, and the probes.

use alloy_host_backend::endpoint::Protocol;
use alloy_host_backend::probe;
use alloy_host_cloud::expiry;
use alloy_host_converge::{Checks, Stage};
use alloy_host_desired::Stored;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_preset::Rendered;
use alloy_host_preset::secret_file::clashes;
use alloy_host_preset::spec::Checked;
use alloy_host_preset::spec::value::Preset;
use alloy_host_runtime::env_file::EnvFile;

use super::endpoints::endpoints;
use super::node::Node;
use super::{access, config_tests, takeover};

pub struct SpecChecks<'a> {
    pub checked: &'a Checked,
    pub rendered: &'a Rendered,
    /// The spec last applied on this host.
    pub applied: Option<&'a Stored>,
    /// The operator's files are those of that run: only a secret may be new.
    pub as_applied: bool,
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
                    found.extend(self.rendered.findings(self.checked, keys));
                    found.extend(self.of_own_files());
                    // That must not hold up a rotation.
                    let file = variables.filter(|_| !self.as_applied);
                    found.extend(file.into_iter().flat_map(|file| clashes(spec, file)));
                    let is_first = spec.adopt && self.applied.is_none();
                    found.extend(
                        is_first.then(|| takeover::warning(self.checked, self.rendered)).flatten(),
                    );
                    found.extend(self.baked_instance());
                }
            }
            Stage::Preflight => {
                found.extend(self.of_node(Level::Warning));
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
            Stage::Load { is_rotation, needs_remote } => {
                let silence = is_rotation.then_some(Level::Warning);
                found.extend(variables.into_iter().flat_map(|it| self.probe(it, silence)));
                // An outage of Fleet must not hold up a repair.
                for outage in found
                    .iter_mut()
                    .filter(|it| it.code == code::FLEET_UNAVAILABLE && !needs_remote)
                {
                    outage.level = Level::Warning;
                }
            }
            Stage::Change => found.extend(config_tests::gate(self.checked)),
            Stage::Candidate => found.extend(config_tests::run(self.checked, self.rendered).err()),
            Stage::Status => {
                found.extend(self.of_node(Level::Error));
                found.extend(variables.into_iter().flat_map(|file| clashes(spec, file)));
                let at = variables
                    .and_then(|file| file.get(alloy_host_desired::variables::EXPIRY_KEY))
                    .map(|it| it.value.expose());
                found.extend(at.filter(|at| !at.is_empty()).and_then(expiry::finding));
            }
        }
        found
    }

    fn upgrade(&self, desired: &alloy_host_desired::Desired, installed: &str) -> Vec<Diagnostic> {
        super::upgrade::remarks(desired, installed)
    }

    fn locate(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic {
        self.checked.layers.locate(key, diagnostic)
    }
}

impl SpecChecks<'_> {
    fn of_node(&self, level: Level) -> Vec<Diagnostic> {
        let spec = &self.checked.spec;
        let node = (spec.preset == Preset::Decdn).then(|| Node::observe(spec));
        node.into_iter().flat_map(|node| node.findings(spec, level)).collect()
    }

    fn of_own_files(&self) -> Vec<Diagnostic> {
        let installed = self.applied.iter().flat_map(|stored| stored.own_files.keys());
        let installed = Vec::from_iter(installed.map(String::as_str));
        let own = self.rendered.own.iter();
        let found = own.flat_map(|own| access::gate(&self.checked.spec, own, &installed));
        // A log that can't be read must not hold up a rotation.
        found.filter(|found| !self.as_applied || found.code == code::FILE_MISSING).collect()
    }

    /// Every host of an image would send under the name of the machine that made it.
    fn baked_instance(&self) -> Option<Diagnostic> {
        let spec = &self.checked.spec;
        let name = spec.instance_id.as_ref().filter(|_| !spec.start && self.applied.is_none())?;
        let message = format!("every host of this image will be `instance=\"{name}\"`");
        let help =
            "run `alloy-host apply` at the first boot, with the host's own `instance_id` or none";
        Some(Diagnostic::warning(code::INVALID_VALUE, message).help(help))
    }

    /// Asks Fleet Management. With the level of an endpoint that gives no answer, it asks the sinks too.
    fn probe(&self, variables: &EnvFile, silence: Option<Level>) -> Vec<Diagnostic> {
        let spec = &self.checked.spec;
        let (fleet, sinks): (Vec<_>, Vec<_>) =
            endpoints(spec, self.rendered.own.as_ref(), variables)
                .into_iter()
                .partition(|it| it.protocol == Protocol::Fleet);
        let of_sinks = silence.into_iter().flat_map(|silence| probe::credentials(&sinks, silence));
        let of_fleet =
            fleet.iter().filter_map(probe::fleet).map(|(is_rejected, cause)| Diagnostic {
                code: if is_rejected { code::FLEET_REJECTED } else { code::FLEET_UNAVAILABLE },
                message: format!(
                    "Alloy could not register with Fleet Management: {}",
                    cause.message
                ),
                ..cause
            });
        let file = Some(&*spec.secret_file).filter(|_| !self.rendered.secret.is_optional());
        of_sinks
            .map(|finding| Diagnostic { file: file.map(String::from), ..finding })
            .chain(of_fleet)
            .collect()
    }
}
