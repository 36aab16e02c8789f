//! The config of a spec, as `try` and `test` take it.

use alloy_host_preset::Rendered;
use alloy_host_trial::Config;

pub fn to_try(Rendered { config, .. }: &Rendered) -> Config {
    match config.planned.files.get(&config.path) {
        Some(file) => Config::text("<rendered>", &String::from_utf8_lossy(file)),
        None => Config::planned(config.planned.clone()),
    }
}
