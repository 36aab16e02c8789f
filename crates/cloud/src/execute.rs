//! Executes one stack's steps, and keeps the observed state up to date as it goes.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::ChangeLine;
use jiff::Timestamp;

use crate::api::grafana::{Grafana, TokenSpec};
use crate::api::unique_id;
use crate::clock;
use crate::code::Code;
use crate::credential::{Credential, LIFETIME, Purpose};
use crate::input::names::Name;
use crate::observe::{Observed, tenant};
use crate::plan::{Plan, Step, about, pipelines};
use crate::record::{Record, Stage, TokenRecord};
use crate::session::Session;
use crate::store::Entry;
use crate::store::lease::Lease;

pub struct Executor<'a> {
    pub session: &'a Session,
    pub grafana: &'a Grafana,
    pub lease: &'a Lease<'a>,
    /// What has been changed.
    pub changes: Vec<ChangeLine>,
}

impl Executor<'_> {
    /// Stops at the first failure: later steps count on the earlier ones.
    ///
    /// The record is saved before the steps and after them. What a kill between the two leaves
    /// unrecorded, the next run observes.
    pub fn run(&mut self, plan: &mut Plan) -> Result<(), Diagnostic> {
        let (stack, mut steps) = (&mut plan.observed, plan.steps.iter());
        let mut record = plan.record.clone();
        if record.uid.is_empty() {
            record.uid = unique_id()?;
        }
        // Names come first, so that the next run finds a token that this one never stored.
        let expires_at = clock::after(clock::now(), LIFETIME);
        for (purpose, name) in steps.clone().filter_map(|(step, _)| step.minted()) {
            record.tokens.insert(name.into(), TokenRecord { purpose, expires_at, stored: false });
        }
        stack.stored.record = record;
        let outcome = self.save(stack).and_then(|()| {
            let made = steps.try_for_each(|(step, changes)| {
                self.lease.check()?;
                self.step(step, stack, expires_at)?;
                if *step != Step::SyncPipelines {
                    self.changes.extend(changes.iter().cloned());
                }
                Ok(())
            });
            for (_, never_requested) in steps.filter_map(|(step, _)| step.minted()) {
                stack.stored.record.tokens.remove(never_requested);
            }
            made.and(self.save(stack))
        });
        outcome.map_err(|failure| about(&plan.record, failure))
    }

    fn save(&self, stack: &mut Observed) -> Result<(), Diagnostic> {
        self.lease.check()?;
        stack.stored.save(&self.session.store)
    }

    fn step(
        &mut self,
        step: &Step,
        stack: &mut Observed,
        expires_at: Timestamp,
    ) -> Result<(), Diagnostic> {
        let (store, record) = (&self.session.store, &mut stack.stored.record);
        let region = &record.stack.region.clone();
        match step {
            Step::Save => Ok(()),
            Step::CreatePolicy(purpose) => {
                let policy = self.grafana.create_policy(region, &record.policy_spec(*purpose))?;
                record.policies.insert(*purpose, policy.id.clone());
                stack.policies.insert(*purpose, policy);
                Ok(())
            }
            Step::RepairPolicy(purpose) => {
                let spec = record.policy_spec(*purpose);
                self.grafana.update_policy(region, policy_id(record, *purpose)?, &spec)
            }
            Step::DeletePolicy(purpose) => {
                self.grafana.delete_policy(region, policy_id(record, *purpose)?)
            }
            Step::Mint(purpose, name) => self.mint(stack, *purpose, name, expires_at),
            Step::DeleteToken(name) => self.delete_token(stack, region, name),
            Step::WriteDocument(purpose, path) => {
                let credential = current(stack, *purpose)?;
                self.write_document(stack, path, *purpose, &credential)
            }
            Step::DeleteDocument(path) => store.delete(path),
            Step::SyncPipelines => self.sync_pipelines(stack),
            Step::Revoke(name) => {
                record.hosts.get(name).map_or(Ok(()), |host| store.revoke(&host.access))?;
                // A deleted stack remembers its hosts, so that `status` can look for them again.
                if record.stage != Stage::Deleting {
                    record.hosts.remove(name);
                }
                Ok(())
            }
        }
    }

    fn mint(
        &self,
        stack: &mut Observed,
        purpose: Purpose,
        name: &str,
        expires_at: Timestamp,
    ) -> Result<(), Diagnostic> {
        let record = &stack.stored.record;
        let access_policy_id = policy_id(record, purpose)?;
        let spec =
            TokenSpec { access_policy_id, name, display_name: &Record::marked(name), expires_at };
        let (token, secret) = self.grafana.mint(&record.stack.region, &spec)?;
        let credential = Credential {
            token: secret,
            token_name: name.to_owned(),
            expires_at: stack.expiry(&token).unwrap_or(expires_at),
        };
        let path = record.document_path(purpose);
        stack.tokens.push((purpose, token));
        self.write_document(stack, &path, purpose, &credential)?;
        stack.stored.record.tokens.entry(name.into()).and_modify(|token| token.stored = true);
        Ok(())
    }

    fn delete_token(
        &self,
        stack: &mut Observed,
        region: &Name,
        name: &str,
    ) -> Result<(), Diagnostic> {
        for (_, token) in stack.tokens.iter().filter(|(_, token)| token.name == name) {
            self.grafana.delete_token(region, &token.id)?;
        }
        // A repeat of the request for one that was never stored may yet arrive, so that name stays.
        let is_over = |token: &TokenRecord| token.stored || token.expires_at <= clock::now();
        if stack.stored.record.tokens.get(name).is_some_and(is_over) {
            stack.stored.record.tokens.remove(name);
        }
        Ok(())
    }

    fn write_document(
        &self,
        stack: &mut Observed,
        path: &str,
        purpose: Purpose,
        credential: &Credential,
    ) -> Result<(), Diagnostic> {
        let data = credential.document(purpose, &stack.stored.record.stack);
        let entry = stack.documents.entry(path.to_owned()).or_default();
        let revision = self.session.store.put(path, &data, entry.revision)?;
        *entry = Entry { data: Some(data), revision };
        Ok(())
    }

    fn sync_pipelines(&mut self, stack: &mut Observed) -> Result<(), Diagnostic> {
        let credential = current(stack, Purpose::FleetSync)?;
        let wanted = stack.wanted.map(|wanted| wanted.pipelines.as_slice());
        let (fleet, record) = (&self.session.fleet, &stack.stored.record);
        let tenant = tenant(&record.stack, &credential);
        let compare = || Ok(pipelines::compare(record, wanted, &fleet.pipelines(tenant)?));

        let mut difference = compare()?;
        if let Some(refusal) = difference.findings.iter().find(|finding| finding.is_error()) {
            return Err(refusal.clone());
        }
        if !difference.changes.is_empty() {
            if difference.needs_sync {
                fleet.sync(tenant, &record.pipeline_source(), &difference.keep)?;
            }
            difference.delete.iter().try_for_each(|id| fleet.delete(tenant, id))?;
            self.changes.append(&mut difference.changes);
            difference = compare()?;
        }
        stack.stored.record.pipelines_deleted = wanted.is_none() && difference.tracked.is_empty();
        stack.stored.record.pipelines = difference.tracked;
        // Save now, since a deletion next removes the only token that could observe this.
        self.save(stack)?;
        if difference.changes.is_empty() {
            return Ok(());
        }
        Err(Code::FleetFailed
            .error("the pipelines in Fleet still differ after the sync")
            .help("`cloud plan` shows how; something else may be writing them"))
    }
}

fn policy_id(record: &Record, purpose: Purpose) -> Result<&str, Diagnostic> {
    record.policies.get(&purpose).map(String::as_str).ok_or_else(|| credential_gone(purpose))
}

fn current(stack: &Observed, purpose: Purpose) -> Result<Credential, Diagnostic> {
    stack.credential(purpose).ok_or_else(|| credential_gone(purpose))
}

fn credential_gone(purpose: Purpose) -> Diagnostic {
    Code::ApiRefused
        .error(format!("the {purpose} credential ended during this run"))
        .help("run again")
}
