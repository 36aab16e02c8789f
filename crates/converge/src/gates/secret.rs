//! The secret file. No message here holds a value from it.

use alloy_host_desired::{SecretFile, SecretKey, SecretSource};
use alloy_host_diagnostic::secret::mask_tokens;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::files::Ownership;
use alloy_host_host::private_file::PrivateFile;
use alloy_host_runtime::env_file::EnvFile;

use super::Case;
use crate::secrets::{Secrets, Writer, parse_record};

pub fn all(Case { desired, host, .. }: Case) -> Vec<Diagnostic> {
    let (Some(wanted), secrets) = (&desired.secret, &host.secrets) else { return Vec::new() };
    let (path, record) = (&wanted.path, format!("{}.sha256", wanted.path));
    let mut found: Vec<_> = secrets.parents.iter().filter_map(parent).collect();
    found.extend(presence(wanted, secrets).map(|finding| finding.file(path)));
    found.extend(privacy(path, &secrets.file));
    found.extend(privacy(&record, &secrets.record));
    found.extend(provenance(wanted, &record, desired.stored.api_token_set, secrets));
    found.extend(unknown_removals(wanted, secrets));
    if let Some(file) = &secrets.environment {
        let problems = file.problems.iter().map(|problem| problem.diagnostic(code::SECRET_SYNTAX));
        let keys = wanted.keys.iter().filter_map(|wanted| key(wanted, file));
        found.extend(problems.chain(keys).map(|finding| finding.file(path)));
    }
    let is_absent = matches!(secrets.file, PrivateFile::Missing);
    let lack = found.iter_mut().find(|finding| {
        finding.code == code::SECRET_KEY_MISSING
            || (finding.code == code::SECRET_MISSING && is_absent)
    });
    if let Some(help) = lack.and_then(|finding| finding.help.as_mut()) {
        help.extend(wanted.alternatives.iter().map(|way| format!("; {way}")));
    }
    found
}

fn refuse(code: &'static str, path: &str, problem: &str, help: &str) -> Diagnostic {
    Diagnostic::error(code, format!("{path} {problem}")).file(path).help(help)
}

/// Whoever can write to a directory can replace what is in it.
pub fn parent((path, ownership): &(String, Ownership)) -> Option<Diagnostic> {
    let (code, problem, fix) = match ownership {
        Ownership { uid: 1.., .. } => {
            (code::SECRET_OWNER, "does not belong to root", "chown root:root")
        }
        _ if ownership.mode & 0o022 != 0 => {
            (code::SECRET_MODE, "others can write to it", "chmod go-w")
        }
        _ => return None,
    };
    let problem = format!("holds a secret, and {problem}");
    Some(refuse(code, path, &problem, &format!("run `{fix} {path}`")))
}

fn presence(
    SecretFile { path, source, keys, .. }: &SecretFile,
    secrets: &Secrets,
) -> Option<Diagnostic> {
    let note = |message| Some(Diagnostic::note(code::NOT_CHECKED, message));
    match (&secrets.file, source) {
        (PrivateFile::Regular { bytes: None, .. }, _) => {
            note(format!("the keys in {path} were not checked: only root can read it"))
        }
        (PrivateFile::Missing, _) if secrets.environment.is_some() => None,
        (PrivateFile::Missing, SecretSource::Store(_)) => {
            note(format!("`apply` fills {path} from the secret store"))
        }
        (PrivateFile::Missing, _) => {
            let keys: Vec<_> =
                keys.iter().filter(|key| key.is_required).map(|key| &*key.name).collect();
            let help = format!(
                "create it with `install -m 600 /dev/null {path}` and a KEY=value line for each of {}; or set `key:api_token` or `key:secret_env`",
                keys.join(", ")
            );
            Some(refuse(code::SECRET_MISSING, path, "does not exist", &help))
        }
        _ => None,
    }
}

pub fn privacy(path: &str, file: &PrivateFile) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let mut add = |code, problem: &str, help: &str| found.push(refuse(code, path, problem, help));
    match *file {
        PrivateFile::Missing => {}
        PrivateFile::Link => add(code::SECRET_SYMLINK, "is a symlink", "put the file itself there"),
        PrivateFile::NotRegular => {
            add(code::SECRET_MISSING, "is not a regular file", "put a regular file there");
        }
        PrivateFile::Regular { ownership: Ownership { uid, gid, mode }, .. } => {
            if (uid, gid) != (0, 0) {
                let problem = format!("belongs to {uid}:{gid}, not root:root");
                add(code::SECRET_OWNER, &problem, &format!("run `chown root:root {path}`"));
            }
            if mode != 0o600 {
                let help =
                    format!("run `chmod 600 {path}`; replace the token if others could read it");
                add(code::SECRET_MODE, &format!("has mode {mode:04o}, not 0600"), &help);
            }
        }
    }
    found
}

/// The old role's guards: the inventory and the host never overwrite each other by accident.
fn provenance(
    wanted: &SecretFile,
    record: &str,
    has_token: bool,
    secrets: &Secrets,
) -> Option<Diagnostic> {
    let path = &wanted.path;
    let is_inventorys = secrets.writer() == Some(Writer::Inventory);
    let is_given =
        matches!(wanted.source, SecretSource::Inventory(Some(_)) | SecretSource::Amendment { .. });
    let is_orphaned = is_inventorys && !has_token && !is_given;
    let orphaned = "was written from `key:api_token` or `key:secret_env`, which are now empty";
    if secrets.record.bytes().is_some_and(|bytes| parse_record(bytes).is_none()) {
        let help = "delete it; the next run writes a new one";
        Some(refuse(code::SECRET_RECORD, record, "is not a record of the secret file", help))
    } else if is_orphaned && !wanted.is_optional() {
        let help = format!("set it again, or delete {record} to hand the file to the host");
        Some(refuse(code::SECRET_ORPHANED, path, orphaned, &help))
    } else if is_orphaned && !secrets.is_blank() {
        let problem = format!("{orphaned}; it stays as it is");
        let help = format!(
            "give them again; or remove one with `--set secret_env-=NAME`, or delete {record} to hand the file to the host"
        );
        let finding = refuse(code::SECRET_ORPHANED, path, &problem, &help);
        Some(Diagnostic { level: Level::Warning, ..finding })
    } else if secrets.overwrites_hosts(&wanted.source) && !wanted.overwrite {
        let problem =
            "would be replaced by `key:api_token` or `key:secret_env`, which did not write it";
        let help = "empty that key to keep the host's file, or set `key:overwrite_host_file` to true, which saves a copy";
        Some(refuse(code::SECRET_OVERWRITE, path, problem, help))
    } else {
        None
    }
}

/// A misspelt name would leave the secret in use.
fn unknown_removals(wanted: &SecretFile, secrets: &Secrets) -> Vec<Diagnostic> {
    let SecretSource::Amendment { removed, .. } = &wanted.source else { return Vec::new() };
    let refusal = |name: &String| {
        let problem = format!("has no variable {} to remove", mask_tokens(name));
        let help = "check the name; if the variable is gone already, leave this `--set` out";
        refuse(code::INVALID_VALUE, &wanted.path, &problem, help)
    };
    removed.iter().filter(|name| !secrets.has(name)).map(refusal).collect()
}

fn key(
    SecretKey { name, is_required, instead, check }: &SecretKey,
    file: &EnvFile,
) -> Option<Diagnostic> {
    let missing = |state| {
        let instead = instead.map(|key| format!(", or set `key:{key}`")).unwrap_or_default();
        let error =
            Diagnostic::error(code::SECRET_KEY_MISSING, format!("the secret file {state} {name}"));
        is_required.then(|| error.help(format!("write the line {name}=VALUE{instead}")))
    };
    let Some(entry) = file.get(name) else { return missing("lacks") };
    let mut on_line = file.problems.iter().filter(|problem| problem.line == entry.line);
    let refusal = match entry.value.expose() {
        _ if on_line.any(|problem| problem.diagnostic("").is_error()) => None,
        value if value.is_empty() || (*is_required && value.trim().is_empty()) => {
            missing("has no value for")
        }
        value => check(name, value),
    };
    refusal.map(|refusal| refusal.line(entry.line))
}
