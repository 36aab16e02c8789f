//! `cloud status`: every stack that was ever recorded, as it is observed now.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::text::count;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::{Outcome, report, table};
use crate::api::grafana::Grafana;
use crate::code::Code;
use crate::credential::{Purpose, ROTATE_BEFORE};
use crate::input::names::{HostName, Name};
use crate::options::Options;
use crate::plan::{Plan, Plans, about};
use crate::record::Stage;
use crate::session::Session;
use crate::{clock, observe};

#[derive(Serialize)]
struct StackStatus<'a> {
    name: &'a Name,
    /// `None` until the request is first applied.
    uid: Option<&'a str>,
    stack: &'a Name,
    profile: &'a Name,
    #[serde(serialize_with = "stage_or_new")]
    stage: Option<Stage>,
    /// Nothing is pending, and nothing went unobserved.
    current: bool,
    deletion_armed: bool,
    deletion_ready: bool,
    tokens: Vec<TokenStatus>,
    pipelines: Vec<&'a String>,
    hosts: Vec<&'a HostName>,
    /// What a removed request has left.
    remaining: Vec<String>,
}

#[derive(Serialize)]
struct TokenStatus {
    purpose: Purpose,
    name: String,
    expires_at: Timestamp,
}

pub fn status(options: &Options) -> Outcome {
    let session = Session::open(options.inputs()?, options)?;
    let grafana = Grafana::new(&session.client, &session.inputs.platform)?;
    let observation = observe::stacks(&session, &grafana, &options.selection, true)?;
    let plans = Plans::new(observation, &session.inputs);

    let stacks: Vec<_> = plans.stacks.iter().map(StackStatus::of).collect();
    let mut findings =
        [session.inputs.warnings.clone(), plans.findings(), plans.failures()].concat();
    for (plan, stack) in plans.stacks.iter().zip(&stacks) {
        let expiring = if plan.observed.wanted.is_some() { stack.expiring() } else { None };
        findings.extend(expiring.into_iter().chain(drift(plan)).map(|f| about(&plan.record, f)));
    }
    let header = ["REQUEST", "UID", "STACK", "PROFILE", "HOSTS", "TOKENS EXPIRE", "STATE"];
    let text = table(header, stacks.iter().map(StackStatus::row));
    Ok(report(findings).text(text).detail("stacks", stacks))
}

impl<'a> StackStatus<'a> {
    fn of(plan: &'a Plan) -> Self {
        let (record, seen) = (&plan.record, &plan.observed);
        let uid = Some(record.uid.as_str()).filter(|uid| !uid.is_empty());
        let recorded = uid.map(|_| seen.stored.record.stage);
        // Both what was recorded and what is observed now must say so.
        let is_at = |stages: &[Stage]| {
            recorded.is_some_and(|stage| stages.contains(&stage)) && stages.contains(&record.stage)
        };
        let token = |purpose| {
            let current = seen.credential(purpose)?;
            Some(TokenStatus { purpose, name: current.token_name, expires_at: current.expires_at })
        };
        let hosts = record.hosts.iter().filter(|(name, host)| match seen.wanted {
            Some(_) => host.delivered,
            None => seen.granted.contains(name),
        });
        let is_refused = plan.findings.iter().any(Diagnostic::is_error);
        Self {
            name: &record.name,
            uid,
            stack: &record.stack.slug,
            profile: &record.profile,
            stage: recorded,
            current: plan.steps.is_empty() && plan.failure.is_none() && !is_refused,
            deletion_armed: is_at(&[Stage::Armed, Stage::Ready, Stage::Deleting]),
            deletion_ready: is_at(&[Stage::Ready, Stage::Deleting]),
            tokens: Purpose::ALL.into_iter().filter_map(token).collect(),
            pipelines: record.pipelines.keys().collect(),
            hosts: hosts.map(|(name, _)| name).collect(),
            remaining: if seen.wanted.is_some() { Vec::new() } else { plan.remaining() },
        }
    }

    fn expiry(&self) -> Option<Timestamp> {
        self.tokens.iter().map(|token| token.expires_at).min()
    }

    fn expiring(&self) -> Option<Diagnostic> {
        let left = self.expiry()?.duration_since(clock::now());
        (left <= ROTATE_BEFORE).then(|| {
            let message =
                format!("a token expires in {} h, and no new one has been minted", left.as_hours());
            Code::TokenExpiring.warning(message).help("run `cloud apply` every day")
        })
    }

    fn row(&self) -> [String; 7] {
        let state = match self.stage {
            Some(Stage::Deleted) if self.current => "deleted, nothing is left",
            Some(Stage::Deleting) => "deleting",
            _ if self.deletion_ready => "deletion_armed, deletion_ready",
            _ if self.deletion_armed => "deletion_armed",
            Some(Stage::Ready | Stage::Armed) => "no longer armed",
            Some(Stage::Deleted) => "deleted",
            Some(Stage::Retained) => "retained",
            Some(Stage::Active) => "active",
            None => "new",
        };
        [
            self.name.to_string(),
            self.uid.unwrap_or("-").to_owned(),
            self.stack.to_string(),
            self.profile.to_string(),
            self.hosts.len().to_string(),
            self.expiry().map_or_else(|| "-".to_owned(), |time| time.to_string()),
            format!("{state}{}", if self.current { "" } else { ", not current" }),
        ]
    }
}

fn stage_or_new<S: Serializer>(stage: &Option<Stage>, out: S) -> Result<S::Ok, S::Error> {
    match stage {
        Some(stage) => stage.serialize(out),
        None => out.serialize_str("new"),
    }
}

fn drift(plan: &Plan) -> Option<Diagnostic> {
    let pending = plan.changes().count();
    (!plan.steps.is_empty()).then(|| {
        Code::CloudDrift
            .error(format!("{} pending", count(pending, "change")))
            .help("`cloud plan` shows what differs, and `cloud apply` fixes it")
    })
}
