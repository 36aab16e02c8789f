//! What a config needs and the unit denies, as far as that is known without a host.

use alloy_host_desired::CREDENTIALS;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_model::needs::{FileUse, Need, Privilege, Usage};

use super::{OwnConfig, with_more};
use crate::sandbox::Sandbox;
use crate::spec::Spec;
use crate::spec::value::{Grant, is_within, parent};

/// They are there under `PrivateDevices` too.
const DEVICES: [&str; 4] = ["/dev/null", "/dev/shm", "/dev/stderr", "/dev/stdout"];

/// Where a file of the config lies, as Alloy sees the disk.
pub enum Sight<'a> {
    /// We or systemd put it there, or it is Alloy's own.
    Provided,
    /// It is the host's. With the path that is mounted into a hidden directory, if it lies in one.
    Host(Option<&'a str>),
    Refused(Diagnostic),
}

pub fn gate(spec: &Spec, own: &OwnConfig) -> Vec<Diagnostic> {
    let sandbox = Sandbox::new(spec, Some(&own.needs));
    let lacking = own.needs.privileges.iter().filter(|need| !sandbox.allows(grant_for(need.what)));
    let mut found: Vec<_> = lacking.map(|need| need.locate(lacks(spec, need))).collect();
    for need in &own.needs.files {
        if let Sight::Refused(refusal) = sight(spec, own, &sandbox, need) {
            found.push(need.locate(refusal));
        }
    }
    found
}

fn grant_for(privilege: Privilege) -> Grant {
    match privilege {
        Privilege::Processes => Grant::Processes,
        Privilege::Ebpf => Grant::Ebpf,
    }
}

fn lacks(spec: &Spec, Need { what, component, .. }: &Need<Privilege>) -> Diagnostic {
    let needs = match what {
        Privilege::Processes => "other users' processes",
        Privilege::Ebpf => "eBPF",
    };
    let message = format!("`{component}` needs {needs}, which the sandbox denies");
    Diagnostic::error(code::SANDBOX_DENIES, message)
        .help(format!("set `{}`", grant(spec, grant_for(*what))))
}

pub fn grant(spec: &Spec, more: Grant) -> String {
    let now: Vec<_> = spec.sandbox_allow.iter().map(|grant| grant.as_str()).collect();
    with_more("sandbox_allow", &now, [more.as_str().to_owned()])
}

pub fn sight<'a>(
    spec: &'a Spec,
    own: &OwnConfig,
    sandbox: &Sandbox,
    need: &Need<FileUse>,
) -> Sight<'a> {
    let (whole, component) = (own.planned.resolve(&need.what.path), &need.component);
    let (path, is_written) = (need.what.base(&whole), need.what.usage == Usage::Written);
    let refused = |code, message: String, help: String| {
        Sight::Refused(Diagnostic::error(code, message).help(help))
    };
    if let Some(name) = path.strip_prefix(CREDENTIALS).and_then(|rest| rest.strip_prefix('/')) {
        if spec.credentials().iter().any(|credential| credential.name == name) {
            return Sight::Provided;
        }
        let message =
            format!("`{component}` reads the credential {name}, which Alloy is not given");
        return refused(
            code::FILE_MISSING,
            message,
            format!("set `secret_files.{name}` to its file"),
        );
    }
    let is_in = |directory: &str| is_within(path, directory);
    if is_in(&spec.state_dir)
        || DEVICES.into_iter().any(is_in)
        || !is_written && own.planned.has(path)
    {
        return Sight::Provided;
    }
    let readable = spec.read_paths.iter().filter(|_| !is_written);
    let granted = spec.write_paths.iter().chain(readable).map(|it| &**it).find(|it| is_in(it));
    // A file that is replaced would be lost to a mount of the file itself.
    let is_directory = path != whole || need.what.is_directory;
    let directory = if is_directory { path } else { parent(path) }.to_owned();
    match (granted, sandbox.hides(path)) {
        (None, _) if is_written => refused(
            code::SANDBOX_DENIES,
            format!(
                "`{component}` writes to {path}, and the sandbox allows only {}",
                spec.state_dir
            ),
            format!("set `{}`", with_more("write_paths", &spec.write_paths, [directory])),
        ),
        (None, true) => refused(
            code::SANDBOX_DENIES,
            format!("`{component}` reads {whole}, which the sandbox hides"),
            format!("set `{}`", with_more("read_paths", &spec.read_paths, [directory])),
        ),
        (granted, is_hidden) => Sight::Host(granted.filter(|_| is_hidden)),
    }
}
