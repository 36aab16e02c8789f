//! Decides the steps for one stack from what was asked and what was seen. It does no I/O.

mod credentials;
mod lifecycle;
pub mod pipelines;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::ChangeLine;

use super::credential::Purpose;
use super::input::Inputs;
use super::input::names::HostName;
use super::observe::{Observation, Observed};
use super::record::Record;

/// One step of a plan. Each is idempotent, since a run may die between any two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Writes [`Plan::record`]. If a plan has this step, it is the first.
    Save,
    CreatePolicy(Purpose),
    RepairPolicy(Purpose),
    DeletePolicy(Purpose),
    /// Mints the token of this name, and stores it.
    Mint(Purpose, String),
    DeleteToken(String),
    /// Writes a stack's document, or a host's copy, with the current token.
    WriteDocument(Purpose, String),
    DeleteDocument(String),
    /// Compares the pipelines again, since a plan may be hours old, and then syncs them.
    SyncPipelines,
    Revoke(HostName),
}

impl Step {
    pub fn minted(&self) -> Option<(Purpose, &str)> {
        if let Self::Mint(purpose, name) = self { Some((*purpose, name)) } else { None }
    }
}

pub struct Plan<'a> {
    pub observed: Observed<'a>,
    /// The record as it should be saved before the other steps.
    pub record: Record,
    /// The steps, each with what it will change.
    pub steps: Vec<(Step, Vec<ChangeLine>)>,
    /// An error among them refuses the whole run.
    pub findings: Vec<Diagnostic>,
    /// Fleet could not be read, or the stack is archived. All other steps go ahead.
    pub failure: Option<Diagnostic>,
}

pub struct Plans<'a> {
    pub stacks: Vec<Plan<'a>>,
    /// Refusals of the whole run, not of one stack.
    refusals: Vec<Diagnostic>,
}

impl<'a> Plans<'a> {
    pub fn new(observation: Observation<'a>, inputs: &Inputs) -> Self {
        let Observation { stacks, mut refusals, directory_is_ours } = observation;
        let is_removal =
            |stack: &Observed| stack.wanted.is_none() && !stack.stored.record.stage.is_closed();
        if !directory_is_ours && stacks.iter().any(is_removal) {
            refusals.push(lifecycle::wrong_directory(inputs));
        }
        let plan = |observed| lifecycle::plan(observed, &inputs.platform, directory_is_ours);
        Self { stacks: stacks.into_iter().map(plan).collect(), refusals }
    }

    pub fn findings(&self) -> Vec<Diagnostic> {
        let of_stacks = self.stacks.iter().flat_map(|plan| &plan.findings);
        self.refusals.iter().chain(of_stacks).cloned().collect()
    }

    pub fn failures(&self) -> Vec<Diagnostic> {
        self.stacks.iter().filter_map(|plan| plan.failure.clone()).collect()
    }
}

impl Plan<'_> {
    pub fn changes(&self) -> impl Iterator<Item = &ChangeLine> {
        self.steps.iter().flat_map(|(_, lines)| lines)
    }

    /// Everything that we made for the stack and that still exists, apart from the record.
    pub fn remaining(&self) -> Vec<String> {
        let (seen, record) = (&self.observed, &self.record);
        let pipelines = record.pipelines.keys().map(|name| format!("pipeline {name}"));
        let policies = seen.policies.values().map(|policy| format!("policy {}", policy.name));
        let tokens = seen.tokens.iter().map(|(_, token)| match token.expires_at {
            Some(time) => format!("token {}, valid until {time}", token.name),
            None => format!("token {}, valid for ever", token.name),
        });
        let hosts = seen.granted.iter().map(|host| format!("enrolment {host}"));
        let documents = self.documents().into_iter().chain(seen.strays.iter().cloned());
        let documents = documents.map(|path| format!("document {path}"));
        pipelines.chain(policies).chain(tokens).chain(hosts).chain(documents).collect()
    }

    /// The paths of the stack's documents that exist, if only as hidden versions.
    fn documents(&self) -> Vec<String> {
        let exists =
            |path: &String| self.observed.documents.get(path).is_some_and(|e| e.revision > 0);
        Purpose::ALL.map(|p| self.record.document_path(p)).into_iter().filter(exists).collect()
    }

    fn add(&mut self, step: Step, action: &'static str, what: String) {
        self.steps.push((step, vec![line(&self.record, action, &what)]));
    }

    fn report(&mut self, finding: Diagnostic) {
        self.findings.push(about(&self.record, finding));
    }
}

pub fn line(record: &Record, action: &'static str, what: &str) -> ChangeLine {
    ChangeLine { action, target: format!("{}: {what}", record.name), diff: None }
}

/// Names the request that a diagnostic is about.
pub fn about(record: &Record, diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("{}: {}", record.name, diagnostic.message), ..diagnostic }
}
