//! The files that are passed as credentials. A secret one is held to the secret file's rules.

use alloy_host_desired::names::is_volatile;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::private_file::PrivateFile;

use super::{Case, secret};
use crate::credentials::{LEAST_SYSTEMD, Seen};

pub fn all(Case { host, .. }: Case) -> Vec<Diagnostic> {
    let credentials = &host.secrets.credentials;
    let mut found = Vec::new();
    for finding in credentials.files.iter().flat_map(judge) {
        if !found.contains(&finding) {
            found.push(finding);
        }
    }
    if let Some(version) = credentials.systemd_version.filter(|it| *it < LEAST_SYSTEMD) {
        let message =
            format!("systemd {version} can't pass files as credentials; {LEAST_SYSTEMD} can");
        let help = "put secrets in the secret file, and certificates in a config of your own";
        found.push(Diagnostic::error(code::UNSUPPORTED_HOST, message).help(help));
    }
    found
}

fn judge(Seen { wanted, file, parents, .. }: &Seen) -> Vec<Diagnostic> {
    let (name, path) = (&wanted.name, &wanted.path);
    let lacks = |problem: &str| {
        let code = if wanted.is_private { code::SECRET_MISSING } else { code::FILE_MISSING };
        let error = Diagnostic::error(code, format!("{path}, the file for `{name}`, {problem}"));
        vec![error.file(path).help("put it there, or correct the path")]
    };
    if is_volatile(path) {
        let message = format!(
            "{path}, the file for `{name}`, is gone after a reboot, and Alloy could not start then"
        );
        let error = Diagnostic::error(code::WOULD_NOT_START, message).file(path);
        return vec![error.help("keep it in a directory that lasts, such as /etc/alloy-secrets")];
    }
    match file {
        PrivateFile::Missing => lacks("does not exist"),
        _ if file.bytes().is_some_and(|bytes| bytes.trim_ascii().is_empty()) => lacks("is empty"),
        _ if wanted.is_private => {
            parents.iter().filter_map(secret::parent).chain(secret::privacy(path, file)).collect()
        }
        PrivateFile::Regular { .. } => Vec::new(),
        PrivateFile::Link | PrivateFile::NotRegular => lacks("is not a regular file"),
    }
}
