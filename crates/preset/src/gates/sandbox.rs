//! What a config needs and the unit denies.

use alloy_host_desired::{CREDENTIALS, with_more};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_model::needs::{FileUse, Need, Privilege, Usage};

use super::MissingGrant;
use crate::WholeConfig;
use crate::sandbox::Sandbox;
use crate::spec::Spec;
use crate::spec::value::{Grant, is_within, parent};

/// These are there under `PrivateDevices` too.
const DEVICES: [&str; 4] = ["/dev/null", "/dev/shm", "/dev/stderr", "/dev/stdout"];

/// Who provides a file that the config names.
enum Provider {
    /// We or systemd put it there, or Alloy makes it in its own directory.
    Install,
    Host,
}

/// A refusal, and what would lift it.
struct Denial {
    refusal: Diagnostic,
    grant: Option<MissingGrant>,
}

impl Denial {
    /// `now` is the present value of the list `key`.
    fn lifted_by<T: ToString>(
        message: String,
        key: &'static str,
        now: &[T],
        item: String,
    ) -> Box<Self> {
        let help = format!("set `key:{}`", with_more(key, now, [item.clone()]));
        let refusal = Diagnostic::error(code::SANDBOX_DENIES, message).help(help);
        Box::new(Self { refusal, grant: Some(MissingGrant { key, item }) })
    }
}

pub fn gate(spec: &Spec, config: &WholeConfig) -> Vec<Diagnostic> {
    denials(spec, config).into_iter().map(|denial| denial.refusal).collect()
}

pub fn missing_grants(spec: &Spec, config: &WholeConfig) -> Vec<MissingGrant> {
    denials(spec, config).into_iter().filter_map(|denial| denial.grant).collect()
}

fn denials(spec: &Spec, config: &WholeConfig) -> Vec<Denial> {
    let sandbox = Sandbox::new(spec, &config.needs);
    let mut found = Vec::new();
    for need in &config.needs.privileges {
        let (grant, what) = match need.what {
            Privilege::Processes => (Grant::Processes, "other users' processes"),
            Privilege::Ebpf => (Grant::Ebpf, "eBPF"),
            // `sandbox_allow` does not govern these.
            Privilege::PerfEvents | Privilege::RawSockets => continue,
        };
        if !sandbox.allows(grant) {
            let message = format!("`{}` needs {what}, which the sandbox denies", need.component);
            let now: Vec<_> = spec.sandbox_allow.iter().map(|grant| grant.as_str()).collect();
            let denial = Denial::lifted_by(message, "sandbox_allow", &now, grant.as_str().into());
            found.push(Denial { refusal: need.locate(denial.refusal), grant: denial.grant });
        }
    }
    for need in &config.needs.files {
        if let Err(denial) = provider(spec, config, &sandbox, need) {
            found.push(Denial { refusal: need.locate(denial.refusal), grant: denial.grant });
        }
    }
    found
}

/// The files that the sandbox lets through and only the host can provide, with absolute paths.
pub fn host_files(spec: &Spec, config: &WholeConfig) -> Vec<Need<FileUse>> {
    let sandbox = Sandbox::new(spec, &config.needs);
    let mut files = config.needs.files.clone();
    files.retain(|need| matches!(provider(spec, config, &sandbox, need), Ok(Provider::Host)));
    for need in &mut files {
        need.what.path = config.planned.resolve(&need.what.path);
    }
    files
}

fn provider(
    spec: &Spec,
    config: &WholeConfig,
    sandbox: &Sandbox,
    need: &Need<FileUse>,
) -> Result<Provider, Box<Denial>> {
    let (whole, component) = (config.planned.resolve(&need.what.path), &need.component);
    let (path, is_written) = (need.what.base(&whole), need.what.usage == Usage::Written);
    if let Some(name) = path.strip_prefix(CREDENTIALS).and_then(|rest| rest.strip_prefix('/')) {
        if spec.credentials().iter().any(|credential| credential.name == name) {
            return Ok(Provider::Install);
        }
        let message =
            format!("`{component}` reads the credential {name}, which Alloy is not given");
        let help = format!("set `key:secret_files.{name}` to its file");
        let refusal = Diagnostic::error(code::FILE_MISSING, message).help(help);
        return Err(Box::new(Denial { refusal, grant: None }));
    }
    let is_in = |directory: &str| is_within(path, directory);
    if is_in(&spec.state_dir)
        || DEVICES.into_iter().any(is_in)
        || (!is_written && config.planned.has(path))
    {
        return Ok(Provider::Install);
    }
    if spec.write_paths.iter().any(|directory| is_in(directory)) {
        return Ok(Provider::Host);
    }
    // A help names the directory, since a file may be replaced.
    let is_directory = path != whole || need.what.is_directory;
    let directory = if is_directory { path } else { parent(path) }.to_owned();
    if is_written {
        let state = &spec.state_dir;
        let message =
            format!("`{component}` writes to {path}, and the sandbox allows only {state}");
        Err(Denial::lifted_by(message, "write_paths", &spec.write_paths, directory))
    } else if sandbox.hides(path) && !spec.read_paths.iter().any(|directory| is_in(directory)) {
        let message = format!("`{component}` reads {whole}, which the sandbox hides");
        Err(Denial::lifted_by(message, "read_paths", &spec.read_paths, directory))
    } else {
        Ok(Provider::Host)
    }
}
