//! What differs between a stack's pipelines and those in Fleet.

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::ChangeLine;
use alloy_host_diagnostic::secret::mask::masked;
use alloy_host_diagnostic::secret::mask_tokens;
use alloy_host_diagnostic::text::diff;
use alloy_host_syntax as syntax;

use super::{Plan, Step, about, line};
use crate::api::fleet::RemotePipeline;
use crate::code::Code;
use crate::credential::Purpose;
use crate::matcher::Matcher;
use crate::pipeline::Pipeline;
use crate::pipeline::canonical::canonical;
use crate::record::{PipelineRecord, Record};

#[derive(Default)]
pub struct Difference {
    /// Every pipeline of ours that should exist. A sync deletes those that it is not sent.
    pub keep: Vec<RemotePipeline>,
    pub needs_sync: bool,
    /// The ids of the pipelines to delete.
    pub delete: Vec<String>,
    pub changes: Vec<ChangeLine>,
    pub findings: Vec<Diagnostic>,
    /// Our pipelines, as they were observed.
    pub tracked: BTreeMap<String, PipelineRecord>,
}

/// `wanted` is `None` for a stack that is being deleted.
pub fn compare(
    record: &Record,
    wanted: Option<&[Pipeline]>,
    seen: &[RemotePipeline],
) -> Difference {
    // `source` says who wrote last, so one that was edited in the UI is known by its id.
    let (ours, foreign): (Vec<_>, Vec<_>) = seen.iter().partition(|remote| {
        remote.source == record.pipeline_source()
            || record.pipelines.values().any(|recorded| recorded.id == remote.id)
    });
    let mut difference = Difference::default();
    for pipeline in wanted.unwrap_or_default() {
        let is_named = |remote: &&RemotePipeline| remote.name == *pipeline.name;
        if foreign.iter().any(is_named) {
            let message = format!("the pipeline `{}` exists, and is not ours", pipeline.name);
            let help = "rename or delete it in Fleet Management; `--skip` this request meanwhile";
            difference.findings.push(Code::ForeignPipeline.error(message).help(help));
        } else {
            difference.want(record, pipeline, ours.iter().copied().find(is_named));
        }
    }
    for remote in ours {
        if !difference.tracked.contains_key(&remote.name) {
            difference.retire(record, remote, wanted.is_none());
        }
    }
    difference
}

impl Difference {
    fn want(&mut self, record: &Record, pipeline: &Pipeline, remote: Option<&RemotePipeline>) {
        let wanted = RemotePipeline {
            id: String::new(),
            name: pipeline.name.to_string(),
            contents: pipeline.contents.clone(),
            matchers: pipeline.matchers.iter().map(Matcher::to_string).collect(),
            enabled: pipeline.enabled,
            config_type: "CONFIG_TYPE_ALLOY".into(),
            source: record.pipeline_source(),
        };
        if let Some(remote) = remote {
            self.track(remote, !wanted.enabled && !remote.enabled);
        }
        if !remote.is_some_and(|remote| is_same(remote, &wanted)) {
            let action = if remote.is_some() { "update" } else { "create" };
            let before = remote.map(describe);
            let diff = diff(&wanted.name, before.as_deref(), Some(&describe(&wanted)));
            let change = line(record, action, &format!("pipeline {}", wanted.name));
            self.changes.push(ChangeLine { diff: Some(diff), ..change });
            self.needs_sync = true;
        }
        self.keep.push(wanted);
    }

    /// Deleting takes two changes, so an enabled pipeline that leaves its profile is only disabled.
    fn retire(&mut self, record: &Record, remote: &RemotePipeline, stack_is_deleted: bool) {
        let what = format!("pipeline {}", remote.name);
        let was_off = record.pipelines.get(&remote.name).is_some_and(|known| known.switched_off);
        self.track(remote, was_off);
        if stack_is_deleted || was_off {
            self.delete.push(remote.id.clone());
            self.changes.push(line(record, "delete", &what));
            return;
        }
        if remote.enabled {
            self.changes.push(line(record, "disable", &what));
            self.needs_sync = true;
        }
        let message = format!("{what} has left its profile, and stays in Fleet, disabled");
        let help = "to delete it, put it back with `enabled = false`, apply, and then remove it";
        self.findings.push(Code::Retained.warning(message).help(help));
        let config_type =
            if remote.is_for_alloy() { "CONFIG_TYPE_ALLOY" } else { &remote.config_type };
        self.keep.push(RemotePipeline {
            enabled: false,
            config_type: config_type.to_owned(),
            source: record.pipeline_source(),
            ..remote.clone()
        });
    }

    fn track(&mut self, remote: &RemotePipeline, switched_off: bool) {
        self.tracked
            .insert(remote.name.clone(), PipelineRecord { id: remote.id.clone(), switched_off });
    }
}

impl Plan<'_> {
    pub(super) fn keep_pipelines(&mut self, wanted: &[Pipeline]) {
        let gets_token = self.steps.iter().any(|(step, _)| {
            matches!(
                step,
                Step::Mint(Purpose::FleetSync, _) | Step::RepairPolicy(Purpose::FleetSync)
            )
        });
        match &self.observed.pipelines {
            Some(Ok(seen)) => {
                let difference = compare(&self.record, Some(wanted), seen);
                self.record.pipelines = difference.tracked;
                difference.findings.into_iter().for_each(|finding| self.report(finding));
                if !difference.changes.is_empty() {
                    self.steps.push((Step::SyncPipelines, difference.changes));
                }
            }
            Some(Err(failure)) if !gets_token => {
                self.failure = Some(about(&self.record, failure.clone()))
            }
            _ if self.record.pipelines.is_empty() => {
                let changes = compare(&self.record, Some(wanted), &[]).changes;
                self.steps.push((Step::SyncPipelines, changes));
            }
            _ => self.add(Step::SyncPipelines, "sync", "pipelines, once there is a token".into()),
        }
    }

    pub(super) fn delete_pipelines(&mut self) {
        if let Some(Ok(seen)) = &self.observed.pipelines {
            self.record.pipelines = compare(&self.record, None, seen).tracked;
        }
        let delete = |name| line(&self.record, "delete", &format!("pipeline {name}"));
        let changes = self.record.pipelines.keys().map(delete).collect();
        self.steps.push((Step::SyncPipelines, changes));
    }
}

fn is_same(remote: &RemotePipeline, wanted: &RemotePipeline) -> bool {
    (remote.enabled, &remote.source) == (wanted.enabled, &wanted.source)
        && remote.is_for_alloy()
        && matchers(remote) == matchers(wanted)
        && (remote.contents == wanted.contents
            || canonical(&remote.contents) == canonical(&wanted.contents))
}

/// The pipeline's matchers, in a canonical spelling and order.
fn matchers(pipeline: &RemotePipeline) -> BTreeSet<String> {
    let respell = |text: &String| text.parse().map_or(text.clone(), |m: Matcher| m.to_string());
    pipeline.matchers.iter().map(respell).collect()
}

/// What a diff shows. Someone may have pasted a secret into the text in Fleet.
fn describe(pipeline: &RemotePipeline) -> String {
    let RemotePipeline { enabled, source, contents, .. } = pipeline;
    let kind = if pipeline.is_for_alloy() { "alloy" } else { "otel" };
    let matchers: String =
        matchers(pipeline).iter().map(|m| format!("// matcher: {m}\n")).collect();
    let contents = syntax::format(contents).unwrap_or_else(|_| contents.clone());
    let contents = masked(&contents);
    let owner = &source.namespace;
    mask_tokens(&format!(
        "// type: {kind}, source: {owner}, enabled: {enabled}\n{matchers}{contents}"
    ))
}
