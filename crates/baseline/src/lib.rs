//! The components that enforce a profile's rules and the mandatory labels.
//!
//! A Fleet pipeline can't relabel another's data, so the same text goes into each pipeline and
//! into the host's local config. The labels are set last, so that no rule can undo them.

pub mod block;
mod rules;

use block::Block;
pub use rules::{Limit, Logs, Metrics, Pattern, Rules, Traces};
use rules::{Relabel, RelabelFields};

// OTTL's strings take Go's escapes, as Alloy's do.
use alloy_host_syntax::quote;

pub const MANDATORY_LABELS: [&str; 3] = ["team", "cost_centre", "environment"];

/// A host sends a burst of lines after each restart, so the rate is kept over this many seconds.
const BURST_SECONDS: u64 = 60;

/// The values of [`MANDATORY_LABELS`], in that order.
pub type Labels<'a> = [&'a str; 3];

#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    pub rules: &'a Rules,
    pub labels: Option<Labels<'a>>,
}

/// Components to put before a sink. With nothing to enforce there are none, and `input` is the sink.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Section {
    /// What sources forward to.
    pub input: String,
    /// Whole blocks, each followed by a blank line.
    pub text: String,
}

impl Section {
    fn sink(input: &str) -> Self {
        Self { input: input.to_owned(), text: String::new() }
    }

    /// Puts a component in front, unless it has nothing to do.
    fn behind(self, component: &str, work: Vec<Block>) -> Self {
        if work.is_empty() {
            return self;
        }
        let next = format!("[{}]", self.input);
        let block = Block::component(component);
        let (block, export) = if component.starts_with("otelcol.") {
            let output = Block::new("output").set("metrics", &next).set("logs", &next);
            let block = block.text("error_mode", "ignore").with(work);
            (block.with([output.set("traces", &next)]), "input")
        } else {
            (block.set("forward_to", next).with(work), "receiver")
        };
        Self {
            input: format!("{component}.baseline.{export}"),
            text: format!("{block}\n{}", self.text),
        }
    }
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
        Section::sink(sink).behind("prometheus.relabel", rules)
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
            .behind("loki.relabel", self.relabelling(&logs.relabel, &logs.drop_labels))
            .behind("loki.process", logs.drop.iter().map(drop).chain(limit).collect())
    }

    /// `sink` is an OpenTelemetry consumer of all three signals.
    pub fn otlp(&self, sink: &str) -> Section {
        Section::sink(sink)
            .behind("otelcol.processor.transform", self.otlp_statements())
            .behind("otelcol.processor.filter", self.otlp_conditions())
    }

    fn labels(&self) -> impl Iterator<Item = (&'static str, &str)> {
        MANDATORY_LABELS.into_iter().zip(self.labels.into_iter().flatten())
    }

    fn relabelling(&self, relabel: &[Relabel], drop_labels: &[Pattern]) -> Vec<Block> {
        let drop = |name: &Pattern| {
            Block::new("rule").text("action", "labeldrop").text("regex", name.as_str())
        };
        let set = |(name, value): (&str, &str)| {
            let rule = Block::new("rule").text("target_label", name);
            rule.text("replacement", &value.replace('$', "$$"))
        };
        let own = relabel.iter().map(|rule| relabel_block(&rule.0));
        own.chain(drop_labels.iter().map(drop)).chain(self.labels().map(set)).collect()
    }

    fn otlp_conditions(&self) -> Vec<Block> {
        let Rules { metrics, logs, traces } = self.rules;
        let named = |name: &Pattern| format!("IsMatch(name, {})", quote(&name.whole()));
        let holding = |text: &Pattern| format!("IsMatch(body, {})", quote(text.as_str()));
        ottl_blocks(
            "conditions",
            [
                ("metric", "metric", metrics.drop.iter().map(named).collect()),
                ("log", "log", logs.drop.iter().map(holding).collect()),
                ("trace", "span", traces.drop.iter().map(named).collect()),
            ],
        )
    }

    /// A data point's attributes become its labels, so the labels go there as well as on the
    /// resource. A record's or a span's own would contradict the resource's, so those go.
    fn otlp_statements(&self) -> Vec<Block> {
        let Rules { metrics, logs, traces } = self.rules;
        let set: Vec<_> = self
            .labels()
            .map(|(name, value)| format!("set(attributes[{}], {})", quote(name), quote(value)))
            .collect();
        let unset: Vec<_> = self
            .labels()
            .map(|(name, _)| format!("delete_key(attributes, {})", quote(name)))
            .collect();
        let datapoint =
            trimming(&metrics.drop_labels, metrics.label_limit, metrics.label_value_length_limit);
        let log = trimming(&logs.drop_labels, None, None);
        let span = trimming(
            &traces.drop_attributes,
            traces.attribute_limit,
            traces.attribute_value_length_limit,
        );
        ottl_blocks(
            "statements",
            [
                ("metric", "datapoint", [datapoint, set.clone()].concat()),
                ("metric", "resource", set.clone()),
                ("log", "log", [log, unset.clone()].concat()),
                ("log", "resource", set.clone()),
                ("trace", "span", [span, unset].concat()),
                ("trace", "resource", set),
            ],
        )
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

fn trimming(drop: &[Pattern], count: Option<Limit>, length: Option<Limit>) -> Vec<String> {
    drop.iter()
        .map(|name| format!("delete_matching_keys(attributes, {})", quote(&name.whole())))
        .chain(count.map(|count| format!("limit(attributes, {count}, [])")))
        .chain(length.map(|length| format!("truncate_all(attributes, {length})")))
        .collect()
}

/// One `<signal>_<kind>` block for each (signal, context, OTTL) that holds any OTTL.
fn ottl_blocks<const N: usize>(
    kind: &'static str,
    groups: [(&str, &str, Vec<String>); N],
) -> Vec<Block> {
    groups
        .into_iter()
        .filter(|(_, _, ottl)| !ottl.is_empty())
        .map(|(signal, context, ottl)| {
            Block::new(&format!("{signal}_{kind}")).text("context", context).lines(kind, &ottl)
        })
        .collect()
}
