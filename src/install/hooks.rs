//! The engine's hooks: what only the spec, the linter, the node and the test runner can tell.

use alloy_host_cloud::expiry;
use alloy_host_converge::Hooks;
use alloy_host_delivery::live::Planned;
use alloy_host_desired::variables::EXPIRY_KEY;
use alloy_host_desired::{Desired, Stored};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::identity::Identity;
use alloy_host_preset::Rendered;
use alloy_host_preset::secret_file::clashes;
use alloy_host_preset::spec::Checked;
use alloy_host_preset::spec::value::Preset;
use alloy_host_runtime::env_file::EnvFile;

use super::endpoints::planned;
use super::node::Node;
use super::{config_tests, takeover, upgrade};

pub struct SpecHooks<'a> {
    pub checked: &'a Checked,
    pub rendered: &'a Rendered,
    /// The spec last applied on this host.
    pub applied: Option<&'a Stored>,
    /// The operator's files are those of that run: only a secret may be new.
    pub as_applied: bool,
}

impl Hooks for SpecHooks<'_> {
    fn spec_faults(&self) -> Vec<Diagnostic> {
        self.checked.diagnostics.clone()
    }

    fn gates(&self, variables: Option<&EnvFile>) -> Vec<Diagnostic> {
        let spec = &self.checked.spec;
        let mut found = Vec::new();
        if spec.node_config.is_some() {
            found.extend(Node::observe(spec).refusal());
        }
        if !self.checked.is_valid() {
            return found;
        }
        found.extend(self.rendered.findings(self.checked));
        // A clash must not hold up a rotation.
        if let Some(variables) = variables
            && !self.as_applied
        {
            found.extend(clashes(spec, variables));
        }
        if spec.adopt && self.applied.is_none() {
            found.extend(takeover::warning(self.checked, self.rendered));
            found.extend(alloy_host_init::takeover::findings(self.checked, self.rendered));
        }
        found.extend(self.baked_instance());
        found
    }

    fn upgrade_remarks(&self, desired: &Desired, installed: &str) -> Vec<Diagnostic> {
        upgrade::remarks(desired, installed)
    }

    fn read_planned(&self, variables: &EnvFile, identity: Identity) -> Planned {
        planned(&self.checked.spec, &self.rendered.config, variables, identity)
    }

    fn check_tests(&self) -> Vec<Diagnostic> {
        config_tests::gate(self.checked)
    }

    fn test_candidate(&self) -> Result<(), Diagnostic> {
        config_tests::run(self.checked, self.rendered)
    }

    fn surroundings(&self, level: Level, variables: Option<&EnvFile>) -> Vec<Diagnostic> {
        let spec = &self.checked.spec;
        let mut found = Vec::new();
        if spec.preset == Preset::Decdn {
            found.extend(Node::observe(spec).findings(spec, level));
        }
        let Some(variables) = variables else { return found };
        found.extend(clashes(spec, variables));
        if let Some(entry) = variables.get(EXPIRY_KEY)
            && !entry.value.expose().is_empty()
        {
            found.extend(expiry::finding(entry.value.expose()));
        }
        found
    }

    fn locate(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic {
        self.checked.layers.locate(key, diagnostic)
    }
}

impl SpecHooks<'_> {
    /// Every host of an image would send under the name of the machine that made it.
    fn baked_instance(&self) -> Option<Diagnostic> {
        let spec = &self.checked.spec;
        if spec.start || self.applied.is_some() {
            return None;
        }
        let name = spec.instance_id.as_ref()?;
        let message = format!("every host of this image will be `instance=\"{name}\"`");
        let help = "run `alloy-host apply` at the first boot, with the host's own `key:instance_id` or none";
        Some(Diagnostic::warning(code::INVALID_VALUE, message).help(help))
    }
}
