//! What only the caller can judge: its spec, its config's lint, its backend.

use alloy_host_desired::Desired;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_runtime::env_file::EnvFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Before all else.
    Spec,
    /// With the gates of an install. It is given the variables only if nothing has refused yet.
    Gates,
    /// In `preflight`, once every gate has passed.
    Preflight,
    /// In a run that will have Alloy load its config, once every gate has passed.
    Load {
        /// Other secrets are about to replace those that Alloy had.
        is_rotation: bool,
        /// It can't go on without its remote server: that is new, or its pipelines would stop.
        needs_remote: bool,
    },
    /// With the gates of a run that will change the config or the program.
    Change,
    /// In that run, once the program is in place and before the config is. An error undoes the run.
    Candidate,
    Status,
}

pub trait Checks {
    /// An error refuses the run. `variables` are those that Alloy will have, where they are known.
    fn check(&self, stage: Stage, variables: Option<&EnvFile>) -> Vec<Diagnostic>;

    /// What going from the `installed` version of Alloy to the desired one means for the config.
    fn upgrade(&self, desired: &Desired, installed: &str) -> Vec<Diagnostic>;

    /// Points a diagnostic at the place where a key of the spec is set.
    fn locate(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic;
}
