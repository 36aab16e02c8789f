//! Takes an OTLP request in JSON apart into its log records, data points and spans.

use jiff::Timestamp;
use serde_json::Value;

use crate::item::{Item, ItemKind, Labels};

pub struct Kind {
    pub signal: ItemKind,
    pub resources: &'static str,
    scopes: &'static str,
    records: &'static str,
}

pub const KINDS: [Kind; 3] = [
    Kind {
        signal: ItemKind::Logs,
        resources: "resourceLogs",
        scopes: "scopeLogs",
        records: "logRecords",
    },
    Kind {
        signal: ItemKind::Metrics,
        resources: "resourceMetrics",
        scopes: "scopeMetrics",
        records: "metrics",
    },
    Kind {
        signal: ItemKind::Traces,
        resources: "resourceSpans",
        scopes: "scopeSpans",
        records: "spans",
    },
];

impl Kind {
    pub fn items(&self, request: &Value) -> Vec<Item> {
        let mut items = Vec::new();
        for resource in list(&request[self.resources]) {
            let shared = attributes(&resource["resource"]);
            for scope in list(&resource[self.scopes]) {
                let first = items.len();
                for record in list(&scope[self.records]) {
                    match self.signal {
                        ItemKind::Metrics => items.extend(points(record)),
                        ItemKind::Traces => items.push(span(record)),
                        _ => items.push(log(record)),
                    }
                }
                for item in &mut items[first..] {
                    (item.signal, item.resource) = (self.signal, shared.clone());
                    item.details.extend(details([("scope", text(&scope["scope"]["name"]))]));
                }
            }
        }
        items
    }
}

fn log(record: &Value) -> Item {
    let mut labels = attributes(record);
    // `otelcol.receiver.loki` lists these in a new order each time.
    if let Some(hint) = labels.get_mut("loki.attribute.labels") {
        let mut names: Vec<_> = hint.split(',').collect();
        names.sort_unstable();
        *hint = names.join(",");
    }
    Item {
        line: Some(text(&plain(&record["body"]))),
        labels,
        details: details([
            ("severity", text(&record["severityText"])),
            ("severity_number", text(&record["severityNumber"])),
            ("event", text(&record["eventName"])),
            ("trace_id", text(&record["traceId"]).to_lowercase()),
            ("span_id", text(&record["spanId"]).to_lowercase()),
        ]),
        timestamp: time(&record["timeUnixNano"]).or_else(|| time(&record["observedTimeUnixNano"])),
        ..Item::default()
    }
}

fn span(span: &Value) -> Item {
    let (start, end) = (time(&span["startTimeUnixNano"]), time(&span["endTimeUnixNano"]));
    let duration = start.zip(end).map(|(start, end)| format!("{:#}", end.duration_since(start)));
    let mut own = details([
        ("trace_id", text(&span["traceId"]).to_lowercase()),
        ("span_id", text(&span["spanId"]).to_lowercase()),
        ("parent_span_id", text(&span["parentSpanId"]).to_lowercase()),
        ("trace_state", text(&span["traceState"])),
        ("kind", choice(&span["kind"], &["internal", "server", "client", "producer", "consumer"])),
        ("status", choice(&span["status"]["code"], &["ok", "error"])),
        ("status_message", text(&span["status"]["message"])),
        ("duration", duration.unwrap_or_default()),
    ]);
    for (group, name) in [("events", "name"), ("links", "spanId")] {
        for (number, part) in (1..).zip(list(&span[group])) {
            own.insert(format!("{group}.{number}"), text(&part[name]));
            own.extend(
                attributes(part)
                    .into_iter()
                    .map(|(key, value)| (format!("{group}.{number}.{key}"), value)),
            );
        }
    }
    Item {
        name: Some(text(&span["name"])),
        labels: attributes(span),
        details: own,
        timestamp: start,
        ..Item::default()
    }
}

/// The value of a histogram or a summary is its count.
fn points(metric: &Value) -> impl Iterator<Item = Item> {
    let kinds = ["gauge", "sum", "histogram", "exponentialHistogram", "summary"];
    kinds.into_iter().flat_map(move |kind| {
        list(&metric[kind]["dataPoints"]).iter().map(move |point| {
            let value = ["asDouble", "asInt", "count"]
                .iter()
                .find_map(|key| text(&point[key]).parse().ok());
            let joined = |key| list(&point[key]).iter().map(text).collect::<Vec<_>>().join(",");
            Item {
                name: Some(text(&metric["name"])),
                value: Some(value.unwrap_or(0.0)),
                labels: attributes(point),
                details: details([
                    ("type", kind.to_owned()),
                    ("unit", text(&metric["unit"])),
                    (
                        "temporality",
                        choice(&metric[kind]["aggregationTemporality"], &["delta", "cumulative"]),
                    ),
                    ("sum", text(&point["sum"])),
                    ("bounds", joined("explicitBounds")),
                    ("buckets", joined("bucketCounts")),
                ]),
                timestamp: time(&point["timeUnixNano"]),
                ..Item::default()
            }
        })
    })
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn time(nanoseconds: &Value) -> Option<Timestamp> {
    let nanoseconds = text(nanoseconds).parse::<u64>().ok().filter(|time| *time > 0)?;
    Timestamp::from_nanosecond(nanoseconds.into()).ok()
}

/// An enumeration is a number from 1, or a name such as `SPAN_KIND_SERVER`.
fn choice(value: &Value, names: &[&str]) -> String {
    let written = text(value).to_lowercase();
    let is_meant = |(number, name): &(u64, &&str)| {
        value.as_u64() == Some(*number) || written.ends_with(**name)
    };
    (1..).zip(names).find(is_meant).map(|(_, name)| (*name).to_owned()).unwrap_or_default()
}

fn details<const N: usize>(all: [(&str, String); N]) -> Labels {
    all.into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(key, text)| (key.to_owned(), text))
        .collect()
}

fn attributes(owner: &Value) -> Labels {
    list(&owner["attributes"])
        .iter()
        .map(|pair| (text(&pair["key"]), text(&plain(&pair["value"]))))
        .collect()
}

/// An `AnyValue` without the wrappers that name its type.
fn plain(value: &Value) -> Value {
    match value.as_object().and_then(|typed| typed.iter().next()) {
        Some((kind, inner)) => match kind.as_str() {
            "arrayValue" => list(&inner["values"]).iter().map(plain).collect(),
            "kvlistValue" => list(&inner["values"])
                .iter()
                .map(|pair| (text(&pair["key"]), plain(&pair["value"])))
                .collect(),
            "intValue" => text(inner).parse::<i64>().map_or(Value::Null, Value::from),
            _ => inner.clone(),
        },
        None => Value::Null,
    }
}
