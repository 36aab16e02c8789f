//! The secret file. No message here holds a value from it.

use crate::code;
use crate::converge::secrets::{Secrets, Writer, parse_record};
use crate::diagnostic::Diagnostic;
use crate::host::private_file::PrivateFile;
use crate::lint::install::env_file::EnvFile;
use crate::spec::connection::{self, OTLP_USER, TOKEN};
use crate::spec::value::{HttpsUrl, Id, Value};
use crate::spec::{Checked, Spec};

pub fn all(checked: &Checked, secrets: &Secrets) -> Vec<Diagnostic> {
    let spec = &checked.spec;
    let mut found = parents(secrets);
    found.extend(presence(checked, secrets));
    found.extend(privacy(&spec.secret_file, &secrets.file));
    found.extend(privacy(&spec.env_checksum_file, &secrets.record));
    found.extend(provenance(checked, secrets));
    if let Some(file) = &secrets.environment {
        found.extend(
            file.problems
                .iter()
                .map(|problem| problem.diagnostic(code::SECRET_SYNTAX).file(&*spec.secret_file)),
        );
        found.extend(
            keys(spec, file).into_iter().map(|diagnostic| diagnostic.file(&*spec.secret_file)),
        );
    }
    found
}

/// Whoever can write to a directory can replace what is in it.
fn parents(secrets: &Secrets) -> Vec<Diagnostic> {
    let judge = |(path, ownership): &(String, crate::host::files::Ownership)| {
        let refusal = if ownership.uid != 0 {
            Diagnostic::error(
                code::SECRET_OWNER,
                format!("{path} holds the secret file, and does not belong to root"),
            )
            .help(format!("run `chown root:root {path}`"))
        } else if ownership.mode & 0o022 != 0 {
            Diagnostic::error(
                code::SECRET_MODE,
                format!("{path} holds the secret file, and others can write to it"),
            )
            .help(format!("run `chmod go-w {path}`"))
        } else {
            return None;
        };
        Some(refusal.file(path))
    };
    secrets.parents.iter().filter_map(judge).collect()
}

fn presence(checked: &Checked, secrets: &Secrets) -> Option<Diagnostic> {
    let (spec, path) = (&checked.spec, &*checked.spec.secret_file);
    let finding = match (&secrets.file, &spec.credentials_file) {
        (PrivateFile::Regular { bytes: None, .. }, _) => Diagnostic::note(
            code::NOT_CHECKED,
            format!("the keys in {path} were not checked: only root can read it"),
        ),
        (PrivateFile::Missing, _) if secrets.environment.is_some() => return None,
        (PrivateFile::Missing, Some(_)) => Diagnostic::note(
            code::NOT_CHECKED,
            format!("`apply` fills {path} from the secret store"),
        ),
        (PrivateFile::Missing, None) => {
            let keys: Vec<_> = connection::from_secret_file(spec)
                .map(|setting| setting.variable)
                .chain([TOKEN])
                .collect();
            let help = format!(
                "create it with `install -m 600 /dev/null {path}` and a KEY=value line for each of {}; or set `api_token`",
                keys.join(", ")
            );
            Diagnostic::error(code::SECRET_MISSING, format!("{path} does not exist")).help(help)
        }
        _ => return None,
    };
    Some(finding.file(path))
}

fn privacy(path: &str, file: &PrivateFile) -> Vec<Diagnostic> {
    let refuse = |code, problem: &str, help: &str| {
        Diagnostic::error(code, format!("{path} {problem}")).file(path).help(help)
    };
    let mut found = Vec::new();
    match file {
        PrivateFile::Missing => {}
        PrivateFile::Link => {
            found.push(refuse(code::SECRET_SYMLINK, "is a symlink", "put the file itself there"))
        }
        PrivateFile::NotRegular => found.push(refuse(
            code::SECRET_MISSING,
            "is not a regular file",
            "put a regular file there",
        )),
        PrivateFile::Regular { ownership, .. } => {
            if (ownership.uid, ownership.gid) != (0, 0) {
                let problem =
                    format!("belongs to {}:{}, not root:root", ownership.uid, ownership.gid);
                found.push(refuse(
                    code::SECRET_OWNER,
                    &problem,
                    &format!("run `chown root:root {path}`"),
                ));
            }
            if ownership.mode != 0o600 {
                let help =
                    format!("run `chmod 600 {path}`; replace the token if others could read it");
                found.push(refuse(
                    code::SECRET_MODE,
                    &format!("has mode {:04o}, not 0600", ownership.mode),
                    &help,
                ));
            }
        }
    }
    found
}

/// The old role's guards: the inventory and the host never overwrite each other by accident.
fn provenance(checked: &Checked, secrets: &Secrets) -> Option<Diagnostic> {
    let Spec {
        secret_file: path, env_checksum_file: record, api_token, overwrite_host_file, ..
    } = &checked.spec;
    if secrets.record.bytes().is_some_and(|bytes| parse_record(bytes).is_none()) {
        let error = Diagnostic::error(
            code::SECRET_RECORD,
            format!("{record} is not a record of the secret file"),
        );
        return Some(error.file(&**record).help("delete it; the next run writes a new one"));
    }
    let from_inventory = secrets.writer() == Some(Writer::Inventory);
    let refusal = if from_inventory && !checked.stored.api_token_set {
        Diagnostic::error(
            code::SECRET_ORPHANED,
            format!("{path} was written from `api_token`, which is now empty"),
        )
        .help(format!("set `api_token` again, or delete {record} to hand the file to the host"))
    } else if api_token.is_some()
        && secrets.file.bytes().is_some()
        && secrets.must_be_written()
        && !from_inventory
        && !overwrite_host_file
    {
        Diagnostic::error(
            code::SECRET_OVERWRITE,
            format!("`api_token` would replace {path}, which it did not write"),
        )
        .help("empty `api_token` to keep the host's file, or set `overwrite_host_file` to true")
    } else {
        return None;
    };
    Some(refusal.file(&**path))
}

fn keys(spec: &Spec, file: &EnvFile) -> Vec<Diagnostic> {
    let is_garbled = |line| {
        file.problems
            .iter()
            .any(|problem| problem.line == line && problem.diagnostic("").is_error())
    };
    let needed =
        connection::from_secret_file(spec).map(|setting| (setting.variable, Some(setting)));
    let mut found = Vec::new();
    for (key, setting) in needed.chain([(TOKEN, None)]) {
        let instead = setting
            .map(|setting| format!(", or set `{}` in the spec", setting.key))
            .unwrap_or_default();
        let missing = |state| {
            Diagnostic::error(code::SECRET_KEY_MISSING, format!("the secret file {state} {key}"))
                .help(format!("write the line {key}=VALUE{instead}"))
        };
        let Some(entry) = file.get(key) else {
            found.push(missing("lacks"));
            continue;
        };
        let value = entry.value.expose();
        let refusal = if is_garbled(entry.line) {
            None
        } else if value.trim().is_empty() {
            Some(missing("has no value for"))
        } else if !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message =
                format!("the value of {key} holds a blank, or a character that is not ASCII");
            Some(
                Diagnostic::error(code::SECRET_SYNTAX, message)
                    .help("paste it again, with no curly quotes"),
            )
        } else {
            setting.filter(|setting| setting.is_url()).and_then(|_| invalid::<HttpsUrl>(key, value))
        };
        found.extend(refusal.map(|refusal| refusal.line(entry.line)));
    }
    let otlp_user =
        file.get(OTLP_USER).filter(|entry| spec.otlp_username.is_none() && !is_garbled(entry.line));
    found.extend(otlp_user.and_then(|entry| {
        Some(invalid::<Option<Id>>(OTLP_USER, entry.value.expose())?.line(entry.line))
    }));
    found
}

fn invalid<T: Value>(key: &str, value: &str) -> Option<Diagnostic> {
    let invalid = T::parse(&value.into()).err()?;
    Some(
        Diagnostic::error(invalid.code, format!("{key} has a value {}", invalid.problem))
            .help(invalid.help),
    )
}
