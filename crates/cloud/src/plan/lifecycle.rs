//! A request's life: active, armed, ready; and once it is removed, retained or deleted.

use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, Level};
use jiff::SignedDuration;

use super::{Plan, Step, about, line};
use crate::api::grafana::Status;
use crate::code::Code;
use crate::credential::Purpose;
use crate::input::platform::Platform;
use crate::input::request::Request;
use crate::input::{DIRECTORY_MARKER, Inputs, Wanted, not_authorised};
use crate::observe::Observed;
use crate::record::{Record, Stage};

/// A deletion needs the Fleet token only for as long as it runs.
const TIME_TO_DELETE: SignedDuration = SignedDuration::from_hours(24);

pub fn plan<'a>(observed: Observed<'a>, platform: &Platform, directory_is_ours: bool) -> Plan<'a> {
    let (wanted, record) = (observed.wanted, observed.stored.record.clone());
    let mut plan =
        Plan { observed, record, steps: Vec::new(), findings: Vec::new(), failure: None };
    match (wanted, plan.record.stage) {
        _ if plan.observed.status == Status::Archived => plan.wait_for_restore(),
        (Some(wanted), _) => plan.keep(wanted, platform),
        (None, Stage::Retained) => plan.list_retained(),
        (None, Stage::Deleted) => plan.verify_deleted(),
        (None, _) if !directory_is_ours => {}
        (None, Stage::Active) => plan.retain(),
        (None, Stage::Armed) => plan.refuse_unready(),
        (None, Stage::Ready | Stage::Deleting) => plan.delete(platform),
    }
    plan.save_first();
    plan
}

pub fn wrong_directory(Inputs { directory, platform, .. }: &Inputs) -> Diagnostic {
    let message = format!("{} holds none of the recorded requests", directory.display());
    let marker = directory.join(DIRECTORY_MARKER);
    Code::WrongDirectory.error(message).help(format!(
        "check the path; if the last request really is gone, write `{}` into {}",
        platform.name,
        marker.display()
    ))
}

impl Plan<'_> {
    fn keep(&mut self, Wanted { request, pipelines }: &Wanted, platform: &Platform) {
        if !self.record.stage.is_live() {
            self.inherit(request);
        }
        self.refuse_changes(request);
        self.record.stack = self.observed.stack.clone();
        self.track(Level::Warning);
        self.warn_of_lost_record();
        for (name, host) in self.record.hosts.clone() {
            if !host.delivered {
                let what = format!("enrolment {name}, which is unfinished");
                self.add(Step::Revoke(name), "revoke", what);
            }
        }
        self.keep_credentials();
        self.keep_pipelines(pipelines);

        let Record { name, uid, profile, .. } = &self.record;
        let is_settled = self.steps.is_empty()
            && self.failure.is_none()
            && self.findings.iter().all(|finding| Code::of(finding) == Some(Code::Retained));
        self.record.stage = if !request.wants_deletion() {
            Stage::Active
        } else if !platform.authorises(name, Some(uid), profile) {
            let uid = Some(uid.as_str()).filter(|uid| !uid.is_empty());
            self.findings.push(not_authorised(request, uid));
            Stage::Active
        } else if is_settled {
            Stage::Ready
        } else {
            Stage::Armed
        };
    }

    /// A new request takes over what an earlier one left in its stack, but not its uid.
    fn inherit(&mut self, request: &Request) {
        let was_retained = self.record.stage == Stage::Retained;
        self.record.hosts.values_mut().for_each(|host| host.delivered &= was_retained);
        self.record.name = request.name.clone();
        self.record.profile = request.profile.clone();
        self.record.uid.clear();
        self.record.pipelines_deleted = false;
    }

    fn warn_of_lost_record(&mut self) {
        if self.observed.stored.revision == 0 && !self.record.policies.is_empty() {
            let message = "the stack has policies of ours, but this store has no record of it";
            let help = "check that this is the store of earlier runs; hosts enrolled there are unknown here";
            self.report(Code::RecordMissing.warning(message).help(help));
        }
    }

    fn refuse_changes(&mut self, request: &Request) {
        let Record { profile, stack, .. } = &self.record;
        let region = &self.observed.stack.region;
        let (key, message) = if *profile != request.profile {
            ("profile", format!("the profile is `{profile}`, and can't be changed"))
        } else if *region != stack.region {
            (
                "stack",
                format!("the stack has moved to {region}; its policies are in {}", stack.region),
            )
        } else {
            return;
        };
        let refusal = Code::ImmutableKey
            .error(message)
            .help("change it back; or remove the request, apply, and add it as a new one");
        self.findings.push(request.source.at(&[key], about(&self.record, refusal)));
    }

    /// An archived stack's pipelines can't be read, and may return if the stack is restored.
    fn wait_for_restore(&mut self) {
        let error = Code::StackArchived
            .error("the stack is archived, and is left alone")
            .help("have it restored or deleted; until then, `--skip` this request");
        self.failure = Some(about(&self.record, error));
    }

    fn retain(&mut self) {
        self.record.stage = Stage::Retained;
        self.list_retained();
    }

    fn list_retained(&mut self) {
        let message = format!("the request is removed, and all this stays:{}", self.listing());
        let help =
            "its tokens no longer rotate; to delete it all, add the request again and arm it";
        self.report(Code::Retained.warning(message).help(help));
    }

    fn refuse_unready(&mut self) {
        let message = "the request is removed, but was never observed to be ready for deletion";
        let help = "put it back, and apply until `cloud status` shows `deletion_ready`";
        self.report(Code::DeletionNotReady.error(message).help(help));
    }

    fn delete(&mut self, platform: &Platform) {
        let Record { name, uid, profile, .. } = &self.record;
        if !platform.authorises(name, Some(uid), profile) {
            let message = format!("the request is removed, but uid {uid} is no longer authorised");
            let help = "put the authorisation back to delete it, or the request, with \"retain\"";
            return self.report(Code::DeletionNotAuthorised.error(message).help(help));
        }
        self.track(Level::Error);
        self.warn_of_collectors();
        for host in self.observed.granted.clone() {
            self.add(Step::Revoke(host.clone()), "revoke", format!("enrolment {host}"));
        }
        if self.observed.status == Status::Deleted {
            self.record.pipelines.clear();
        } else if !self.record.pipelines_deleted {
            self.ensure_credential(Purpose::FleetSync, TIME_TO_DELETE);
            self.delete_pipelines();
        }
        self.delete_credentials();
        self.record.stage = if self.steps.is_empty() { Stage::Deleted } else { Stage::Deleting };
    }

    fn warn_of_collectors(&mut self) {
        if self.observed.active_collectors > 0 {
            let collectors = count(self.observed.active_collectors, "active collector");
            let message =
                format!("the stack still has {collectors}, which may be using its tokens");
            let help = "turn the flag off on its hosts: without a token, Alloy can't start";
            self.report(Code::CollectorsActive.warning(message).help(help));
        }
    }

    fn verify_deleted(&mut self) {
        if !self.remaining().is_empty() {
            let message = format!("this has appeared since its deletion:{}", self.listing());
            self.report(Code::Untracked.error(message).help("delete it by hand"));
        }
    }

    fn listing(&self) -> String {
        self.remaining().iter().map(|thing| format!("\n  {thing}")).collect()
    }

    fn save_first(&mut self) {
        let (before, after) = (&self.observed.stored.record, &self.record);
        let (action, what) = match (before.stage, after.stage) {
            _ if after.uid.is_empty() => ("register", "request, with a new uid"),
            _ if before == after => return,
            (before, after) if before == after => ("record", "what was observed"),
            (_, Stage::Active) => ("disarm", "deletion"),
            (Stage::Active, Stage::Armed) => ("arm", "deletion"),
            (Stage::Active, Stage::Ready) => ("arm", "deletion, which is ready"),
            (_, Stage::Armed) => ("record", "deletion is not ready"),
            (_, Stage::Ready) => ("record", "deletion is ready"),
            (_, Stage::Retained) => ("retain", "all that the request made"),
            (_, Stage::Deleting) => ("record", "deletion has begun"),
            (_, Stage::Deleted) => ("verify", "nothing is left"),
        };
        self.steps.insert(0, (Step::Save, vec![line(after, action, what)]));
    }
}
