//! What the engine asks of its caller, which knows the spec, the linter and deCDN.

use alloy_host_delivery::live::Planned;
use alloy_host_desired::Desired;
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_host::identity::Identity;
use alloy_host_runtime::env_file::EnvFile;

/// An error from any of these refuses the run. `variables` are those that Alloy will have.
pub trait Hooks {
    /// What is wrong with the spec itself.
    fn spec_faults(&self) -> Vec<Diagnostic>;

    /// The caller's own gates of an install, such as lint.
    fn gates(&self, variables: Option<&EnvFile>) -> Vec<Diagnostic>;

    /// What going from the `installed` version of Alloy to the desired one means for the config.
    fn upgrade_remarks(&self, desired: &Desired, installed: &str) -> Vec<Diagnostic>;

    /// Where the new config sends to, and what it reads. The files that it names are read as `identity`.
    fn read_planned(&self, variables: &EnvFile, identity: Identity) -> Planned;

    /// Whether the operator's tests can be read. It is asked before a new config or Alloy is installed.
    fn check_tests(&self) -> Vec<Diagnostic>;

    /// Runs those tests, once the new Alloy is in place and before the new config is.
    fn test_candidate(&self) -> Result<(), Diagnostic>;

    /// What is wrong around Alloy that no run repairs, such as another program's settings.
    fn surroundings(&self, level: Level, variables: Option<&EnvFile>) -> Vec<Diagnostic>;

    /// Points a diagnostic at the place where a key of the spec is set.
    fn locate(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic;
}
