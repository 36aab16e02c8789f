//! Policies, tokens and their documents.

use std::collections::BTreeSet;

use alloy_host_diagnostic::{Diagnostic, Level};
use jiff::SignedDuration;

use super::{Plan, Step};
use crate::clock;
use crate::code::Code;
use crate::credential::{Credential, Purpose, ROTATE_BEFORE};
use crate::record::{Record, TokenRecord};

impl Plan<'_> {
    /// Brings the record into line with what exists, and reports what is not ours at `level`.
    pub(super) fn track(&mut self, level: Level) {
        self.track_policies();
        self.track_tokens();
        let tokens = self.observed.tokens.iter().map(|(_, token)| &token.name);
        let tokens = tokens.filter(|name| !self.record.tokens.contains_key(*name));
        let tokens = tokens.map(|name| format!("token `{name}` is under our policy"));
        let strays = self.observed.strays.iter().map(|path| format!("`{path}` is in our folder"));
        for what in tokens.chain(strays).collect::<Vec<_>>() {
            let message = format!("{what}, and is not ours");
            let help = "delete it, or move it: no stack is deleted while it holds another's things";
            self.report(Diagnostic::new(level, Code::Untracked.name(), message).help(help));
        }
    }

    fn track_policies(&mut self) {
        let recorded = std::mem::take(&mut self.record.policies);
        for (purpose, policy) in self.observed.policies.clone() {
            let is_marked = policy.display_name == Some(Record::marked(&policy.name));
            if is_marked || recorded.get(&purpose) == Some(&policy.id) {
                self.record.policies.insert(purpose, policy.id);
            } else {
                let message =
                    format!("the access policy `{}` exists, and is not ours", policy.name);
                let help = "delete it in the Grafana Cloud portal, if nothing uses it";
                self.report(Code::ForeignPolicy.error(message).help(help));
            }
        }
    }

    fn track_tokens(&mut self) {
        let (seen, now) = (&self.observed, clock::now());
        for (purpose, token) in &seen.tokens {
            if let Some(expires_at) = token.expires_at
                && token.display_name == Some(Record::marked(&token.name))
            {
                // If its record was lost, a host may be using it.
                let found = TokenRecord { purpose: *purpose, expires_at, stored: true };
                self.record.tokens.entry(token.name.clone()).or_insert(found);
            }
        }
        for purpose in Purpose::ALL {
            let document = seen.document(&self.record.document_path(purpose));
            let name = document.and_then(Credential::from_document).map(|held| held.token_name);
            if let Some(token) = name.and_then(|name| self.record.tokens.get_mut(&name)) {
                token.stored = true;
            }
        }
        // A name that was never stored stays until it would expire: its request may yet arrive.
        self.record.tokens.retain(|name, recorded| {
            seen.tokens.iter().any(|(_, token)| token.name == *name)
                || (!recorded.stored && recorded.expires_at > now)
        });
    }

    /// Keeps all three credentials valid, and every copy of them current.
    pub(super) fn keep_credentials(&mut self) {
        self.delete_tokens("which was never stored", |recorded, _| !recorded.stored);
        for purpose in Purpose::ALL {
            let current = self.ensure_credential(purpose, ROTATE_BEFORE);
            let expected = current.map(|current| current.document(purpose, &self.record.stack));
            // Minting writes the stack's own document.
            let own = expected.is_some().then(|| self.record.document_path(purpose));
            let hosts = self.record.hosts.values().filter(|host| host.delivered);
            let copies = hosts.flat_map(|host| host.access.copies());
            let copies = copies.filter(|(of, _)| *of == purpose).map(|(_, path)| path);
            for path in own.into_iter().chain(copies).collect::<Vec<_>>() {
                if expected.is_none() || self.observed.document(&path) != expected.as_ref() {
                    let what = format!("document {path}");
                    self.add(Step::WriteDocument(purpose, path), "write", what);
                }
            }
        }
        self.delete_tokens("which has expired", |recorded, has_expired| {
            recorded.stored && has_expired
        });
    }

    /// Returns the credential, unless it has less than `margin` left and another will be minted.
    pub(super) fn ensure_credential(
        &mut self,
        purpose: Purpose,
        margin: SignedDuration,
    ) -> Option<Credential> {
        self.ensure_policy(purpose);
        let (current, now) = (self.observed.credential(purpose), clock::now());
        let action = match current {
            Some(current) if current.expires_at.duration_since(now) > margin => {
                return Some(current);
            }
            Some(_) => "rotate",
            None => "mint",
        };
        let policy = self.record.policy_name(purpose);
        let is_taken = |name: &String| {
            self.record.tokens.contains_key(name)
                || self.observed.tokens.iter().any(|(_, token)| token.name == *name)
        };
        let mut names = (now.as_second()..).map(|second| format!("{policy}-{second}"));
        let name = names.find(|name| !is_taken(name))?;
        self.add(Step::Mint(purpose, name.clone()), action, format!("token {name}"));
        None
    }

    fn ensure_policy(&mut self, purpose: Purpose) {
        let spec = self.record.policy_spec(purpose);
        let what = format!("policy {} ({})", spec.name, spec.scopes.join(", "));
        let Some(policy) = self.observed.policies.get(&purpose).cloned() else {
            return self.add(Step::CreatePolicy(purpose), "create", what);
        };
        let scopes: BTreeSet<_> = policy.scopes.iter().map(String::as_str).collect();
        if scopes != spec.scopes.iter().copied().collect() || policy.realms != spec.realms {
            self.add(Step::RepairPolicy(purpose), "update", what);
        }
        // Someone may have deactivated the policy to stop a leak, so we don't reactivate it.
        if policy.status.as_deref() == Some("inactive") {
            let message =
                format!("policy `{}` is inactive, so its tokens are refused", policy.name);
            let help = "activate it in the Grafana Cloud portal, or delete it to have it made anew";
            self.report(Code::PolicyInactive.warning(message).help(help));
        }
    }

    /// `is_due` is given the token's record, and whether it has expired.
    fn delete_tokens(&mut self, why: &str, is_due: impl Fn(&TokenRecord, bool) -> bool) {
        for (_, token) in self.observed.tokens.clone() {
            let has_expired = self.observed.expiry(&token).is_some_and(|time| time <= clock::now());
            if self.record.tokens.get(&token.name).is_some_and(|token| is_due(token, has_expired)) {
                let what = format!("token {}, {why}", token.name);
                self.add(Step::DeleteToken(token.name), "delete", what);
            }
        }
    }

    /// Tokens go first, as deleting a policy may not delete them. Those planned so far go too.
    pub(super) fn delete_credentials(&mut self) {
        let mut tokens: Vec<_> = self.observed.tokens.iter().map(|(_, t)| t.name.clone()).collect();
        let mut policies: BTreeSet<_> = self.record.policies.keys().copied().collect();
        let mut documents: BTreeSet<_> = self.documents().into_iter().collect();
        for (purpose, name) in self.steps.iter().filter_map(|(step, _)| step.minted()) {
            tokens.push(name.into());
            policies.insert(purpose);
            documents.insert(self.record.document_path(purpose));
        }
        for name in tokens {
            self.add(Step::DeleteToken(name.clone()), "delete", format!("token {name}"));
        }
        for purpose in policies {
            let what = format!("policy {}", self.record.policy_name(purpose));
            self.add(Step::DeletePolicy(purpose), "delete", what);
        }
        for path in documents {
            self.add(Step::DeleteDocument(path.clone()), "delete", format!("document {path}"));
        }
    }
}
