//! The components that stand before a sink: the host's identity, redaction, a profile's rules and
//! the mandatory labels.
//!
//! A Fleet pipeline can't relabel another's data, so the same text goes into each pipeline and
//! into the host's local config. The labels are set last, so that no rule can undo them.

pub mod block;
mod identity;
mod label;
mod redact;
mod rules;
mod section;

// OTTL's strings take Go's escapes, as Alloy's do.
use alloy_host_syntax::quote;
use block::{Block, raw};
pub use identity::{HOST_LABELS, Identity, Pipeline};
pub use label::Value;
pub use redact::{LEVEL_VARIABLE, Level, Redaction, SALT_VARIABLE};
pub use rules::{Limit, Logs, Metrics, Pattern, Rules, Traces};
use rules::{Relabel, RelabelFields};
pub use section::Section;
use section::ottl_block;

pub const MANDATORY_LABELS: [&str; 3] = ["team", "cost_centre", "environment"];

/// A host sends a burst of lines after each restart, so the rate is kept over this many seconds.
const BURST_SECONDS: u64 = 60;

const LABEL: &str = "baseline";

/// The values of [`MANDATORY_LABELS`], in that order.
pub type Labels<'a> = [&'a str; 3];

#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    pub rules: &'a Rules,
    pub labels: Option<Labels<'a>>,
}

impl Baseline<'_> {
    /// The arguments to give each `prometheus.scrape`: only a scrape can count its series.
    pub fn scrape_limits(&self) -> Vec<(&'static str, u32)> {
        let metrics = &self.rules.metrics;
        let limits = [
            ("sample_limit", metrics.sample_limit),
            ("target_limit", metrics.target_limit),
            ("label_limit", metrics.label_limit),
            ("label_value_length_limit", metrics.label_value_length_limit),
        ];
        limits.into_iter().filter_map(|(name, limit)| Some((name, limit?.get()))).collect()
    }

    /// `sink` is a Prometheus receiver.
    pub fn metrics(&self, sink: &str) -> Section {
        let metrics = &self.rules.metrics;
        let drop = |name: &Pattern| {
            let rule = Block::new("rule").text("action", "drop");
            rule.set("source_labels", r#"["__name__"]"#).text("regex", name.as_str())
        };
        let mut rules: Vec<_> = metrics.drop.iter().map(drop).collect();
        rules.extend(self.relabelling(&metrics.relabel, &metrics.drop_labels));
        Section::sink(sink).behind("prometheus.relabel", LABEL, rules)
    }

    /// `sink` is a Loki receiver.
    pub fn logs(&self, sink: &str) -> Section {
        let logs = &self.rules.logs;
        let drop = |line: &Pattern| {
            let stage = Block::new("stage.drop").text("expression", line.as_str());
            stage.text("drop_counter_reason", "baseline")
        };
        let limit = logs.lines_per_second.map(|rate| {
            let burst = u64::from(rate.get()) * BURST_SECONDS;
            Block::new("stage.limit").set("rate", rate).set("burst", burst).set("drop", true)
        });
        Section::sink(sink)
            .behind("loki.relabel", LABEL, self.relabelling(&logs.relabel, &logs.drop_labels))
            .behind("loki.process", LABEL, logs.drop.iter().map(drop).chain(limit).collect())
    }

    /// `sink` is an OpenTelemetry consumer of all three signals.
    pub fn otlp(&self, sink: &str) -> Section {
        Section::sink(sink)
            .behind("otelcol.processor.transform", LABEL, self.otlp_statements())
            .behind("otelcol.processor.filter", LABEL, self.otlp_conditions())
    }

    fn labels(&self) -> impl Iterator<Item = (&'static str, &str)> {
        MANDATORY_LABELS.into_iter().zip(self.labels.into_iter().flatten())
    }

    fn relabelling(&self, relabel: &[Relabel], drop_labels: &[Pattern]) -> Vec<Block> {
        let drop = |name: &Pattern| {
            Block::new("rule").text("action", "labeldrop").text("regex", name.as_str())
        };
        let set = |(name, value)| label::rules(name, Value::Text(value));
        let own = relabel.iter().map(|rule| relabel_block(&rule.0));
        own.chain(drop_labels.iter().map(drop)).chain(self.labels().flat_map(set)).collect()
    }

    fn otlp_conditions(&self) -> Vec<Block> {
        let Rules { metrics, logs, traces } = self.rules;
        let block = |signal, context, field, patterns: Vec<String>| {
            let matches = |it: &String| raw(&format!("IsMatch({context}.{field}, {})", quote(it)));
            ottl_block(signal, "conditions", context, &Vec::from_iter(patterns.iter().map(matches)))
        };
        [
            block("metric", "metric", "name", metrics.drop.iter().map(Pattern::whole).collect()),
            block("log", "log", "body", logs.drop.iter().map(|it| it.as_str().into()).collect()),
            block("trace", "span", "name", traces.drop.iter().map(Pattern::whole).collect()),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// A data point's attributes become its labels, so the labels go there as well as on the
    /// resource. A record's or a span's own would contradict the resource's, so those go.
    fn otlp_statements(&self) -> Vec<Block> {
        let Rules { metrics, logs, traces } = self.rules;
        let labels = || self.labels().map(|(name, value)| (name, Value::Text(value)));
        let resource: Vec<_> =
            labels().map(|(name, value)| label::set("resource", name, value)).collect();
        let unset = |context| {
            labels()
                .map(move |(name, _)| raw(&format!("delete_key({context}.attributes, \"{name}\")")))
        };
        let (count, length) = (metrics.label_limit, metrics.label_value_length_limit);
        let datapoint = trimming("datapoint", &metrics.drop_labels, count, length)
            .chain(labels().flat_map(|(name, value)| label::statements("datapoint", name, value)));
        let log = trimming("log", &logs.drop_labels, None, None).chain(unset("log"));
        let (count, length) = (traces.attribute_limit, traces.attribute_value_length_limit);
        let span = trimming("span", &traces.drop_attributes, count, length).chain(unset("span"));
        [
            ("metric", "datapoint", datapoint.collect()),
            ("metric", "resource", resource.clone()),
            ("log", "log", log.collect()),
            ("log", "resource", resource.clone()),
            ("trace", "span", span.collect()),
            ("trace", "resource", resource),
        ]
        .into_iter()
        .filter_map(|(signal, context, ottl)| ottl_block(signal, "statements", context, &ottl))
        .collect()
    }
}

fn relabel_block(rule: &RelabelFields) -> Block {
    let sources: Vec<_> = rule.source_labels.iter().map(|label| quote(label)).collect();
    let sources = (!sources.is_empty()).then(|| format!("[{}]", sources.join(", ")));
    Block::new("rule")
        .text("action", &rule.action.name())
        .optional("source_labels", sources)
        .optional("separator", rule.separator.as_deref().map(quote))
        .optional("regex", rule.regex.as_ref().map(|regex| quote(regex.as_str())))
        .optional("target_label", rule.target_label.as_deref().map(quote))
        .optional("replacement", rule.replacement.as_deref().map(quote))
}

fn trimming(
    context: &'static str,
    drop: &[Pattern],
    count: Option<Limit>,
    length: Option<Limit>,
) -> impl Iterator<Item = String> {
    drop.iter()
        .map(|name| ("delete_matching_keys", quote(&name.whole())))
        .chain(count.map(|count| ("limit", format!("{count}, []"))))
        .chain(length.map(|length| ("truncate_all", length.to_string())))
        .map(move |(editor, arguments)| {
            raw(&format!("{editor}({context}.attributes, {arguments})"))
        })
}
