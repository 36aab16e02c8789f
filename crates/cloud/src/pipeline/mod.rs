//! From a profile and a request to the pipelines that Fleet is sent, linted.

pub mod canonical;
mod expand;
mod sinks;

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_baseline::{Baseline, Labels, MANDATORY_LABELS};
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_lint as lint;
use alloy_host_lint::rules::loss::REQUIRED_LABEL;
use alloy_host_lint::rules::security::SECRET_IN_FILE;
use alloy_host_model::{Options, Policy, Source};
use alloy_host_syntax as syntax;
use expand::expand;
use serde::Serialize;

use super::input::names::{Identifier, Name};
use super::input::platform::{Platform, Profile, Template};
use super::input::request::{Request, Values};
use super::matcher::Matcher;

const SAMPLE_LABELS: Labels = ["team", "centre", "production"];

#[derive(Debug, Serialize)]
pub struct Pipeline {
    pub name: Identifier,
    pub matchers: Vec<Matcher>,
    pub enabled: bool,
    pub contents: String,
}

/// What is wrong with the profiles' pipelines, each fault once however many requests show it.
#[derive(Default)]
pub struct Findings(BTreeMap<(Name, Identifier, Option<usize>, &'static str), Diagnostic>);

pub fn render(
    request: &Request,
    profile: &Profile,
    values: &Values,
    findings: &mut Findings,
) -> Vec<Pipeline> {
    let baseline = Baseline { rules: &profile.rules(), labels: Some(request.labels()) };
    let pipeline = |(name, template): (&Identifier, &Template)| {
        let (contents, found) = contents(template, &baseline, values);
        findings.add(&request.profile, name, found, &format!(", for `{}`", request.name));
        let (matchers, enabled) = (template.matchers.clone(), template.enabled.unwrap_or(true));
        Pipeline { name: name.clone(), matchers, enabled, contents }
    };
    profile.pipelines.iter().map(pipeline).collect()
}

/// A profile's rules go into its hosts' own configs, whether or not a pipeline uses them.
pub fn check_rules(platform: &Platform) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for (name, profile) in &platform.profiles {
        let baseline = Baseline { rules: &profile.rules(), labels: Some(SAMPLE_LABELS) };
        let sections =
            sinks::SIGNALS.into_iter().filter_map(|signal| sinks::section(&baseline, signal, ""));
        let text: String = sections.map(|section| section.text).collect();
        for error in lint_pipeline(&text).into_iter().filter(Diagnostic::is_error) {
            let message = format!("{} (in the rules of profile `{name}`)", error.message);
            let error = Diagnostic { message, line: None, column: None, ..error };
            errors.push(platform.source.at(&["profiles", name], error));
        }
    }
    errors
}

/// Checks the profiles that no request selects, so that their first request finds them valid.
/// Lint would judge a made-up value, so one with a mandatory value is only parsed.
pub fn check_unused(platform: &Platform, used: &BTreeSet<&Name>, findings: &mut Findings) {
    for (profile_name, profile) in platform.profiles.iter().filter(|(name, _)| !used.contains(name))
    {
        let baseline = Baseline { rules: &profile.rules(), labels: Some(SAMPLE_LABELS) };
        let values: Values = (profile.values.iter())
            .map(|(name, value)| (&**name, value.default.as_ref().map_or("", |default| &default.0)))
            .collect();
        let has_all_values = profile.values.values().all(|value| value.default.is_some());
        for (name, template) in &profile.pipelines {
            let found = if has_all_values {
                contents(template, &baseline, &values).1
            } else {
                expand(&template.contents, &baseline, &values).err().unwrap_or_default()
            };
            findings.add(profile_name, name, found, "");
        }
    }
}

/// Returns the rendered pipeline, and its findings at the lines of the profile's text.
fn contents(
    template: &Template,
    baseline: &Baseline,
    values: &Values,
) -> (String, Vec<Diagnostic>) {
    let expanded = match expand(&template.contents, baseline, values) {
        Ok(expanded) => expanded,
        Err(errors) => return (String::new(), errors),
    };
    let mut found = lint_pipeline(&expanded.text);
    for finding in &mut found {
        finding.line = finding.line.and_then(|line| expanded.origins.get(line - 1).copied());
    }
    (syntax::format(&expanded.text).unwrap_or(expanded.text), found)
}

fn lint_pipeline(text: &str) -> Vec<Diagnostic> {
    let options = Options {
        module: true,
        policy: Some(Policy::Loopback),
        required_labels: MANDATORY_LABELS.map(String::from).into(),
        ..Options::default()
    };
    let sources = [Source::new("pipeline", text)];
    let mut found = lint::lint(&sources, &options).diagnostics(&sources);
    // Nothing can be proved of a pipeline that does not load, and saying so would only hide why.
    let is_unproved = |finding: &Diagnostic| finding.code == REQUIRED_LABEL.code;
    if found.iter().any(|finding| finding.is_error() && !is_unproved(finding)) {
        found.retain(|finding| !is_unproved(finding));
    }
    // Fleet shows a pipeline to everyone in the stack, and `render` and `plan` print it.
    for secret in found.iter_mut().filter(|finding| finding.code == SECRET_IN_FILE.code) {
        secret.level = Level::Error;
    }
    found
}

impl Findings {
    fn add(&mut self, profile: &Name, pipeline: &Identifier, found: Vec<Diagnostic>, whose: &str) {
        for finding in found {
            let place = (profile.clone(), pipeline.clone(), finding.line, finding.code);
            let message = format!("{} (in pipeline `{pipeline}`{whose})", finding.message);
            self.0.entry(place).or_insert(Diagnostic { message, column: None, ..finding });
        }
    }

    /// The findings, each pointing at its place in the platform file.
    pub fn placed(self, platform: &Platform) -> impl Iterator<Item = Diagnostic> {
        self.0.into_iter().map(|((profile, pipeline, line, _), finding)| {
            let keys = ["profiles", &profile, "pipelines", &pipeline, "contents"];
            match line {
                Some(line) => platform.source.within(&keys, line, finding),
                None => platform.source.at(&keys, finding),
            }
        })
    }
}
