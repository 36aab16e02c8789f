//! The contexts of OTTL, and the paths that each has.

use super::{Fault, Setting};
use crate::strings::fault::{nearest_or, shown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Resource,
    Scope,
    Span,
    SpanEvent,
    Metric,
    DataPoint,
    Log,
}

use Context::*;

impl Context {
    pub fn named(name: &str) -> Option<Self> {
        let all = [Resource, Scope, Span, SpanEvent, Metric, DataPoint, Log];
        let name = if name == "instrumentation_scope" { "scope" } else { name };
        all.into_iter().find(|context| context.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Resource => "resource",
            Scope => "scope",
            Span => "span",
            SpanEvent => "spanevent",
            Metric => "metric",
            DataPoint => "datapoint",
            Log => "log",
        }
    }

    /// Itself, and then each context that holds it.
    pub fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |context| match context {
            Resource => None,
            Scope => Some(Resource),
            Span | Metric | Log => Some(Scope),
            SpanEvent => Some(Span),
            DataPoint => Some(Metric),
        })
    }

    /// For a message.
    pub fn choices(self) -> String {
        self.outwards()
            .map(|context| format!("`{}`", context.name()))
            .collect::<Vec<_>>()
            .join(", ")
    }

    #[rustfmt::skip]
    fn fields(self) -> &'static [&'static str] {
        match self {
            Resource => &["attributes", "cache", "dropped_attributes_count", "schema_url"],
            Scope => &[
                "attributes", "cache", "dropped_attributes_count", "name", "schema_url", "version",
            ],
            Span => &[
                "attributes", "cache", "dropped_attributes_count", "dropped_events_count",
                "dropped_links_count", "end_time", "end_time_unix_nano", "events", "flags", "kind",
                "links", "name", "parent_span_id", "span_id", "start_time", "start_time_unix_nano",
                "status", "trace_id", "trace_state",
            ],
            SpanEvent => &[
                "attributes", "cache", "dropped_attributes_count", "event_index", "name", "time",
                "time_unix_nano",
            ],
            Metric => &[
                "aggregation_temporality", "cache", "data_points", "description", "is_monotonic",
                "metadata", "name", "type", "unit",
            ],
            DataPoint => &[
                "attributes", "bucket_counts", "cache", "count", "exemplars", "explicit_bounds",
                "flags", "max", "min", "negative", "positive", "quantile_values", "scale",
                "start_time", "start_time_unix_nano", "sum", "time", "time_unix_nano",
                "value_double", "value_int", "zero_count", "zero_threshold",
            ],
            Log => &[
                "attributes", "body", "cache", "dropped_attributes_count", "event_name", "flags",
                "observed_time", "observed_time_unix_nano", "severity_number", "severity_text",
                "span_id", "time", "time_unix_nano", "trace_id",
            ],
        }
    }
}

/// What may follow a field after a dot.
fn parts(field: &str) -> &'static [&'static str] {
    match field {
        "trace_id" | "span_id" | "parent_span_id" | "body" => &["string"],
        "kind" => &["string", "deprecated_string"],
        "status" => &["code", "message"],
        "positive" | "negative" => &["offset", "bucket_counts"],
        _ => &[],
    }
}

/// Checks the names of a path, each given with its offset.
pub fn check(mut path: &[(usize, &str)], setting: Setting) -> Result<(), Fault> {
    let fault = |&(at, name): &(usize, &str), cause: &str, help: String| {
        Fault::new(at..at + name.len(), format!("{} {cause}", shown(name)), help)
    };
    // Contexts of newer Collectors, whose paths are not listed here.
    if let [(_, "otelcol" | "exemplar" | "spanlink"), _, ..] = path {
        return Ok(());
    }
    let (mut context, mut prefixed) = (setting.context, false);
    while let [(_, name), rest @ ..] = path
        && let Some(outer) = Context::named(name)
        && context.outwards().any(|reachable| reachable == outer)
    {
        (context, prefixed, path) = (outer, true, rest);
    }
    let [field, rest @ ..] = path else { return Ok(()) };
    let has_field = |context: &Context| context.fields().contains(&field.1);
    if !prefixed && Context::named(field.1).is_some() {
        let help = format!("the contexts here are {}", context.choices());
        return Err(fault(field, "can't be reached from here", help));
    }
    if !prefixed && setting.inferred {
        let help =
            format!("no `context` is set, so start each path with one of {}", context.choices());
        return Err(fault(field, "lacks its context", help));
    }
    if !has_field(&context) {
        let help = match context.outwards().find(has_field) {
            _ if context == Metric && field.1 == "attributes" => {
                "attributes belong to data points: use the `datapoint` context".to_owned()
            }
            Some(outer) => format!("write `{}.{}`", outer.name(), field.1),
            None => {
                let advice = "an attribute is `attributes[\"name\"]`, and text needs double quotes";
                nearest_or(field.1, context.fields().iter().copied(), advice)
            }
        };
        return Err(fault(
            field,
            &format!("is not a path of the `{}` context", context.name()),
            help,
        ));
    }
    let known = parts(field.1);
    let is_known = rest.first().is_some_and(|part| known.contains(&part.1));
    let Some(extra) = rest.get(usize::from(is_known)) else { return Ok(()) };
    let help = match (field.1, known) {
        ("attributes" | "cache" | "body", _) => format!("write `{}[\"name\"]`", field.1),
        (_, [_, ..]) if !is_known => format!("it has {}", known.join(" and ")),
        _ => "remove it".to_owned(),
    };
    Err(fault(extra, &format!("is no part of `{}`", field.1), help))
}
