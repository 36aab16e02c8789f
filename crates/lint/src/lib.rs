//! The linter. It knows nothing of the installer.
//!
//! Each of the `rules` reads the model's `Config`. The `driver` finds files and shows findings, and
//! `install` checks the unit that runs Alloy.

pub mod driver;
mod finding;
pub mod install;
mod outcome;
pub mod rules;

use alloy_host_model::{Options, Source, analyse};
pub use finding::{Finding, Report};
pub use outcome::{Outcome, check, check_despite_syntax_errors};
pub use rules::Rule;

/// Lints the sources as one config, with every rule.
pub fn lint(sources: &[Source], options: &Options) -> Outcome {
    analyse(sources, options, |config| check(config, rules::all()))
}
