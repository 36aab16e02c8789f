//! The result: for each signal, its links from source to cloud.

use alloy_host_diagnostic::{Diagnostic, Level};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ok,
    /// Nothing is wrong, and nothing has passed yet.
    Idle,
    Warning,
    Broken,
    /// It could not be looked at, which is not the same as broken.
    Unchecked,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Idle => "idle",
            Self::Warning => "warning",
            Self::Broken => "BROKEN",
            Self::Unchecked => "unchecked",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Link {
    pub link: &'static str,
    /// The component, as Alloy's logs name it, or the unit or the file.
    pub subject: String,
    pub state: State,
    pub detail: String,
    pub code: Option<&'static str>,
    pub fix: Option<String>,
    #[serde(skip)]
    pub finding: Option<Diagnostic>,
}

impl Link {
    pub fn new(link: &'static str, subject: &str, state: State, detail: impl Into<String>) -> Self {
        let (subject, detail) = (subject.to_owned(), detail.into());
        Self { link, subject, state, detail, code: None, fix: None, finding: None }
    }

    /// Broken by an error, and else only in doubt.
    pub fn found(link: &'static str, subject: &str, finding: Diagnostic) -> Self {
        let state = if finding.is_error() { State::Broken } else { State::Warning };
        Self {
            code: Some(finding.code),
            fix: finding.help.clone(),
            finding: Some(finding.clone()),
            ..Self::new(link, subject, state, finding.message)
        }
    }

    pub fn is_broken(&self) -> bool {
        self.state == State::Broken
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Chain {
    /// A signal, or `alloy` for what all of them need, or `fleet`.
    pub name: &'static str,
    pub first_broken: Option<Link>,
    pub links: Vec<Link>,
}

impl Chain {
    /// `before` is a link that this chain hangs on.
    pub fn new(name: &'static str, before: Option<&Link>, links: Vec<Link>) -> Self {
        let first_broken = before.into_iter().chain(&links).find(|link| link.is_broken()).cloned();
        Self { name, first_broken, links }
    }
}

pub fn level(is_error: bool) -> Level {
    if is_error { Level::Error } else { Level::Warning }
}

/// The help for what only Alloy's own words can tell. They may hold secrets, so we don't show them.
pub fn see_log(component: &str) -> String {
    let id = component.rsplit('/').next().unwrap_or(component);
    format!("see `journalctl -u alloy --grep {id}`")
}
