//! `cloud enroll`: grants one host access to the store, or revokes it.

use std::path::Path;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::{Exit, Report};
use serde_json::json;

use super::render::HostSpec;
use super::{Outcome, report};
use crate::code::Code;
use crate::credential::Purpose;
use crate::input::names::{HostName, Name, choices};
use crate::input::request::Request;
use crate::options::{Destination, Options};
use crate::plan::{about, line};
use crate::record::{HostRecord, Record, Stage, Stored};
use crate::session::Session;
use crate::store::lease::{self, FreeLease};
use crate::store::{Store, write_private};

pub fn enroll(
    options: &Options,
    name: &Name,
    host: &HostName,
    destination: &Destination,
) -> Outcome {
    let session = Session::open(options.inputs()?, options)?;
    let (store, platform) = (&session.store, &session.inputs.platform);
    let requests = session.inputs.wanted.iter().map(|wanted| &wanted.request);
    let request = requests.clone().find(|request| request.name == *name).ok_or_else(|| {
        Code::Usage
            .error(format!("there is no request `{name}`"))
            .help(choices(name, requests.map(|request| &*request.name)))
    })?;
    destination.check(store)?;

    let attempt = |free: FreeLease| {
        let mut records = Stored::read_all(store, platform)?.into_iter();
        let is_its = |stored: &Stored| stored.record.name == *name && stored.record.stage.is_live();
        let mut stored = records.find(is_its).ok_or_else(|| not_applied(name))?;
        check_enrollable(store, request, &stored.record, host)?;
        let granted = free.hold(store, |_| grant(store, &mut stored, host, destination))?;
        Ok(granted.map(|granted| (granted, stored.record)))
    };
    let (granted, record) = lease::when_free(store, options.max_wait, attempt)?;
    let what = format!("enrolment {host}, in {}", destination.out.display());
    Ok(match changed(granted, &record, "enroll", &what) {
        report if report.exit != Exit::Done => report,
        report => {
            let fleet = (&*record.stack.fleet_url, record.stack.fleet_username);
            let spec = HostSpec::new(platform, request, Some(fleet));
            report.text(spec.to_toml()).detail("host_spec", spec).raw()
        }
    })
}

/// Works on a retained stack too: its hosts keep their access until then.
pub fn revoke(options: &Options, name: &Name, host: &HostName) -> Outcome {
    let session = Session::open(options.inputs()?, options)?;
    let store = &session.store;
    let attempt = |free: FreeLease| {
        let mut records = Stored::read_all(store, &session.inputs.platform)?;
        records
            .retain(|stored| stored.record.name == *name && stored.record.stage != Stage::Deleted);
        records.sort_by_key(|stored| !stored.record.stage.is_live());
        let Some(mut stored) = records.iter().find(|s| s.record.hosts.contains_key(host)).cloned()
        else {
            let known = records.iter().flat_map(|stored| stored.record.hosts.keys());
            let message = format!("`{host}` is not enrolled for `{name}`");
            let help = choices(host, known.map(|host| &**host));
            return Err(Code::EnrolmentRefused.error(message).help(help));
        };
        free.hold(store, |_| {
            let revoked = withdraw(store, &mut stored, host);
            changed(revoked, &stored.record, "revoke", &format!("enrolment {host}"))
        })
    };
    let mut report = lease::when_free(store, options.max_wait, attempt)?;
    if report.exit == Exit::Done {
        report.text = "The tokens that it has pulled stay valid. To end them now, delete them in \
                       the Grafana Cloud portal, and run `cloud apply`.\n"
            .into();
    }
    Ok(report)
}

impl Destination {
    fn check(&self, store: &Store) -> Result<(), Diagnostic> {
        let out = self.out.display();
        let folder = self.out.parent().filter(|folder| *folder != Path::new(""));
        let (message, help) = match &self.mounted_at {
            _ if self.out.symlink_metadata().is_ok() => {
                (format!("{out} exists"), "name a new file")
            }
            _ if folder.is_some_and(|folder| !folder.is_dir()) => {
                (format!("the directory of {out} does not exist"), "create it")
            }
            Some(_) if matches!(store, Store::Vault(_)) => {
                ("`--mounted-at` is for a directory store".to_owned(), "leave it out")
            }
            Some(path) if !path.is_absolute() => {
                ("`--mounted-at` is not an absolute path".to_owned(), "give it as the host sees it")
            }
            _ => return Ok(()),
        };
        Err(Code::Usage.error(message).help(help))
    }
}

fn check_enrollable(
    store: &Store,
    request: &Request,
    record: &Record,
    host: &HostName,
) -> Result<(), Diagnostic> {
    let refuse = |code: Code, message: String, help: &str| {
        Err(about(record, code.error(message).help(help)))
    };
    if request.wants_deletion() || record.stage != Stage::Active {
        let message = "the stack is armed for deletion, and enrolls no new host".to_owned();
        return refuse(
            Code::DeletionArmed,
            message,
            "set `external_resources = \"retain\"`, and apply",
        );
    }
    for purpose in Purpose::OF_HOSTS {
        if store.get(&record.document_path(purpose))?.data.is_none() {
            return Err(not_applied(&record.name));
        }
    }
    match record.hosts.get(host) {
        Some(known) if known.delivered => {
            let help = "to replace its enrolment, `--revoke` it first";
            refuse(Code::EnrolmentRefused, format!("`{host}` is enrolled already"), help)
        }
        None if store.is_granted(&store.access_for(record, host))? => {
            let message = format!("the store has an access for `{host}` that is not in our record");
            refuse(Code::EnrolmentRefused, message, "delete it, or enroll the host by another name")
        }
        _ => Ok(()),
    }
}

/// The host is recorded first, so that the next run revokes what this one leaves unfinished.
fn grant(
    store: &Store,
    stored: &mut Stored,
    host: &HostName,
    destination: &Destination,
) -> Result<(), Diagnostic> {
    withdraw(store, stored, host)?;
    let access = store.access_for(&stored.record, host);
    let record_as = |stored: &mut Stored, delivered| {
        stored.record.hosts.insert(host.clone(), HostRecord { access: access.clone(), delivered });
        stored.save(store)
    };
    record_as(stored, false)?;
    let enrolment = store.grant(&stored.record, host, destination.mounted_at.as_deref())?;
    write_private(&destination.out, format!("{:#}\n", json!(enrolment)).as_bytes()).map_err(
        |cause| {
            Code::StoreFailed.error(format!("can't write {}: {cause}", destination.out.display()))
        },
    )?;
    record_as(stored, true)
}

/// The host is marked unfinished first, so that `apply` completes a revocation and does not undo it.
fn withdraw(store: &Store, stored: &mut Stored, host: &HostName) -> Result<(), Diagnostic> {
    let Some(known) = stored.record.hosts.get_mut(host) else { return Ok(()) };
    known.delivered = false;
    let access = known.access.clone();
    stored.save(store)?;
    store.revoke(&access)?;
    stored.record.hosts.remove(host);
    stored.save(store)
}

fn changed(
    result: Result<(), Diagnostic>,
    record: &Record,
    action: &'static str,
    what: &str,
) -> Report {
    match result {
        Ok(()) => {
            Report { changed: true, changes: vec![line(record, action, what)], ..Report::default() }
        }
        Err(failure) => Report { exit: Exit::Failed, ..report(vec![about(record, failure)]) }
            .text("Not finished. Run this again; `cloud apply` revokes an unfinished enrolment.\n"),
    }
}

fn not_applied(name: &Name) -> Diagnostic {
    Code::EnrolmentRefused
        .error(format!("`{name}` has no credentials yet"))
        .help("run `cloud apply` first")
}
