//! `cloud collectors`: who has registered, and which pipelines each one gets.

use alloy_host_diagnostic::Diagnostic;
use serde::Serialize;

use super::{Outcome, report, table};
use crate::api::fleet::{Collector, RemotePipeline};
use crate::code::Code;
use crate::credential::{Credential, Purpose};
use crate::input::names::Name;
use crate::matcher::{Attributes, Matcher};
use crate::observe::tenant;
use crate::options::Options;
use crate::plan::about;
use crate::record::Record;
use crate::session::Session;

#[derive(Serialize)]
struct Row {
    request: Name,
    id: String,
    name: String,
    enabled: bool,
    active: bool,
    attributes: Attributes,
    /// Every pipeline that the collector runs, whether or not it is ours.
    pipelines: Vec<String>,
}

pub fn collectors(options: &Options) -> Outcome {
    let session = Session::open(options.inputs()?, options)?;
    let records = session.records(&options.selection)?;
    let records = records.iter().map(|stored| &stored.record);
    let records: Vec<_> =
        records.filter(|r| r.stage.is_live() && options.selection.includes(&r.name)).collect();

    let (mut rows, mut findings) = (Vec::new(), Vec::new());
    session.begin("listing collectors", records.len());
    for record in records {
        let mut found = Vec::new();
        match of_stack(&session, record, &mut found) {
            Ok(of_stack) => rows.extend(of_stack),
            Err(failure) => found.push(failure),
        }
        findings.extend(found.into_iter().map(|finding| about(record, finding)));
        session.progress.inc(1);
    }
    let header = ["REQUEST", "COLLECTOR", "NAME", "STATE", "PIPELINES"];
    let text = table(header, rows.iter().map(Row::cells));
    Ok(report(findings).text(text).detail("collectors", rows))
}

fn of_stack(
    session: &Session,
    record: &Record,
    findings: &mut Vec<Diagnostic>,
) -> Result<Vec<Row>, Diagnostic> {
    let document = session.store.get(&record.document_path(Purpose::FleetSync))?.data;
    let credential = document.as_ref().and_then(Credential::from_document).ok_or_else(|| {
        Code::CloudDrift.error("the store has no token for Fleet").help("run `cloud apply`")
    })?;
    let tenant = tenant(&record.stack, &credential);
    let mut collectors = session.fleet.collectors(tenant)?;
    collectors.sort_by(|one, other| one.id.cmp(&other.id));
    let mut pipelines = session.fleet.pipelines(tenant)?;
    pipelines.sort_by(|one, other| one.name.cmp(&other.name));

    let mut rows: Vec<_> = collectors.iter().map(|collector| Row::new(record, collector)).collect();
    for pipeline in pipelines.iter().filter(|pipeline| pipeline.enabled) {
        let Ok(matchers) = matchers(pipeline).map_err(|warning| findings.push(warning)) else {
            continue;
        };
        let tests: Vec<_> = matchers.iter().map(Matcher::test).collect();
        for (row, collector) in rows.iter_mut().zip(&collectors) {
            let can_run = row.enabled && collector.is_alloy() == pipeline.is_for_alloy();
            if can_run && tests.iter().all(|holds| holds(&row.attributes)) {
                row.pipelines.push(pipeline.name.clone());
            }
        }
    }
    Ok(rows)
}

fn matchers(pipeline: &RemotePipeline) -> Result<Vec<Matcher>, Diagnostic> {
    let cause = match pipeline.matchers.iter().map(|text| text.parse()).collect() {
        Ok(matchers) if !pipeline.matchers.is_empty() => return Ok(matchers),
        Ok(_) => "it has no matcher".to_owned(),
        Err(cause) => cause,
    };
    let message =
        format!("pipeline `{}` is left out, as its reach is unknown: {cause}", pipeline.name);
    Err(Code::Untracked.warning(message))
}

impl Row {
    fn new(record: &Record, collector: &Collector) -> Self {
        Self {
            request: record.name.clone(),
            id: collector.id.clone(),
            name: collector.name.clone(),
            enabled: collector.enabled,
            active: collector.is_active(),
            attributes: collector.attributes(),
            pipelines: Vec::new(),
        }
    }

    fn cells(&self) -> [String; 5] {
        let state = match (self.enabled, self.active) {
            (false, _) => "disabled",
            (true, false) => "inactive",
            (true, true) => "active",
        };
        let pipelines =
            if self.pipelines.is_empty() { "-".into() } else { self.pipelines.join(", ") };
        [self.request.to_string(), self.id.clone(), self.name.clone(), state.into(), pipelines]
    }
}
