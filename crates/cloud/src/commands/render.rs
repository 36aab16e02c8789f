//! `cloud render`: checks everything that needs no server, and prints what it stands for.

use std::collections::BTreeMap;

use alloy_host_baseline::{MANDATORY_LABELS, Rules};
use serde::Serialize;
use serde_json::json;

use super::{Outcome, report};
use crate::code::Code;
use crate::input::Wanted;
use crate::input::platform::{Platform, Profile};
use crate::input::request::Request;
use crate::options::Options;

/// The part of a host's spec that comes from its stack's request.
#[derive(Serialize)]
pub struct HostSpec<'a> {
    team: &'a str,
    cost_centre: &'a str,
    deployment_environment: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    fleet_url: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fleet_username: Option<String>,
    fleet_attributes: BTreeMap<&'a str, &'a str>,
    profile: Rules,
}

impl<'a> HostSpec<'a> {
    /// Only Grafana Cloud knows where a stack's Fleet is, and its user, so offline there is none.
    pub fn new(platform: &Platform, request: &'a Request, fleet: Option<(&'a str, u64)>) -> Self {
        let labels = MANDATORY_LABELS.into_iter().zip(request.labels());
        Self {
            team: &request.team,
            cost_centre: &request.cost_centre,
            deployment_environment: &request.environment,
            fleet_url: fleet.map(|(url, _)| url),
            fleet_username: fleet.map(|(_, user)| user.to_string()),
            fleet_attributes: labels.chain([("profile", &*request.profile)]).collect(),
            profile: request.profile(platform).map(Profile::rules).unwrap_or_default(),
        }
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).unwrap_or_default()
    }
}

pub fn render(options: &Options, spec_only: bool) -> Outcome {
    let inputs = options.authorised_inputs()?;
    options.selection.check(&inputs, Vec::new())?;
    let is_selected = |wanted: &&Wanted| options.selection.includes(&wanted.request.name);
    let selected: Vec<_> = inputs.wanted.iter().filter(is_selected).collect();
    if spec_only && selected.len() != 1 {
        let usage = Code::Usage.error("`--spec` prints the spec of one request's hosts");
        return Err(usage.help("name it with `--only`").into());
    }
    let mut warnings = inputs.warnings.clone();
    if inputs.wanted.is_empty() && !inputs.directory_is_marked {
        let message = format!("{} holds no request", inputs.directory.display());
        warnings.push(Code::WrongDirectory.warning(message).help("check the path"));
    }

    let (mut text, mut stacks) = (Vec::new(), Vec::new());
    for wanted in selected {
        let request = &wanted.request;
        let spec = HostSpec::new(&inputs.platform, request, None);
        text.push(if spec_only { spec.to_toml() } else { describe(wanted, &spec) });
        stacks.push(json!({
            "name": request.name,
            "stack": request.stack,
            "profile": request.profile,
            "external_resources": request.external_resources,
            "pipelines": wanted.pipelines,
            "host_spec": spec,
        }));
    }
    Ok(report(warnings).text(text.join("\n")).detail("stacks", stacks).raw())
}

fn describe(Wanted { request, pipelines }: &Wanted, spec: &HostSpec) -> String {
    let Request { name, stack, profile, .. } = request;
    let mut text = format!("==== {name}: stack {stack}, profile {profile}\n");
    for pipeline in pipelines {
        let state = if pipeline.enabled { "" } else { " (disabled)" };
        let matchers: Vec<_> = pipeline.matchers.iter().map(ToString::to_string).collect();
        text += &format!("\n---- pipeline {}{state}, for {}\n", pipeline.name, matchers.join(", "));
        text += &pipeline.contents;
    }
    text + "\n---- the spec of its hosts (`cloud enroll` adds Fleet's address)\n" + &spec.to_toml()
}
