//! Configs that give away a secret, or open the host.

mod credentials_over_http;
pub mod open_listener;
pub mod secret_in_file;
mod tls_checks_off;

pub use secret_in_file::RULE as SECRET_IN_FILE;

use crate::rules::Rule;

pub const RULES: &[Rule] =
    &[credentials_over_http::RULE, open_listener::RULE, secret_in_file::RULE, tls_checks_off::RULE];
