//! Where Alloy's binary is.

use std::env;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_runtime::Unit;

use crate::{Result, code};

/// The one that is named, else the first there is of the installed one, PATH's and the cached one.
pub fn find_alloy(named: Option<&Path>, version: &str) -> Result<PathBuf> {
    let on_path = |name: &Path| {
        let directories = env::var_os("PATH").unwrap_or_default();
        let name = name.with_added_extension(env::consts::EXE_EXTENSION);
        env::split_paths(&directories)
            .map(|directory| directory.join(&name))
            .find(|it| it.is_file())
    };
    let found = match named {
        Some(path) if path.is_file() => Some(path.to_owned()),
        Some(name) => on_path(name),
        None => {
            let all = [installed(), on_path(Path::new("alloy")), cached_alloy(version)];
            all.into_iter().flatten().find(|path| path.is_file())
        }
    };
    found.ok_or_else(|| {
        let message = named
            .map_or("there is no Alloy on this machine to run the sample through".into(), |path| {
                format!("there is no Alloy at {}", path.display())
            });
        let way = if cfg!(target_os = "linux") {
            format!("run `alloy-host try --fetch-alloy` to store Alloy {version} in your cache")
        } else {
            "install it: https://grafana.com/docs/alloy/latest/set-up/install/".to_owned()
        };
        Diagnostic::error(code::NO_ALLOY, message)
            .help(format!("name one with `--alloy`, or {way}"))
    })
}

/// The one that this host's unit runs, else a package's.
fn installed() -> Option<PathBuf> {
    let text = std::fs::read_to_string("/etc/systemd/system/alloy.service").unwrap_or_default();
    let unit = Unit::parse([text.as_str()]);
    let program = if unit.runs_alloy() { unit.program() } else { None };
    Some(program.unwrap_or("/usr/bin/alloy").into())
}

/// Where a fetched Alloy is kept.
pub fn cached_alloy(version: &str) -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(cache.join("alloy-host").join(format!("alloy-{version}")))
}
