//! Says what is assumed about a source that is not run, or not run with all that the host would give it.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::flow::Node;

use super::source::{FILE, JOURNAL, SCRAPE};
use super::{Reads, RealSource, Source, Step};
use crate::code;

/// The feeder is one of these components, or does what it does.
const SAME_AS_THE_FEEDER: [&str; 4] =
    [FILE, "loki.source.api", "otelcol.receiver.otlp", "prometheus.receive_http"];

/// These change what a scrape gives, and are not imitated.
const IGNORED_SCRAPE_SETTINGS: [&str; 7] = [
    "body_size_limit",
    "convert_classic_histograms_to_nhcb",
    "enable_type_and_unit_labels",
    "metric_name_escaping_scheme",
    "metric_name_validation_scheme",
    "scrape_native_histograms",
    "start_timestamp_zero_ingestion",
];

impl Source {
    pub(super) fn assumption(&self, node: Node) -> Option<Diagnostic> {
        let id = &self.id;
        let note = |message: String| Diagnostic::note(code::ASSUMED, message);
        Some(match (self.name, &self.real) {
            (_, Some(RealSource::Syslog { .. })) if node.blocks("listener").count() > 1 => note(
                format!("{id} has several listeners, and only one is sent the sample"),
            )
            .help(
                "it is the first, unless `--target address=…` or `--target protocol=…` picks one",
            ),
            ("", _) | (_, Some(_)) => return None,
            _ if self.reads == Reads::Targets || SAME_AS_THE_FEEDER.contains(&self.name) => {
                return None;
            }
            (JOURNAL, _) => note(format!(
                "{id} is not run: its `matches`, labels and format are applied here, and `max_age` is not"
            )),
            (SCRAPE, _) => {
                let mut message = format!(
                    "{id} is not run: its target's labels and its limits are applied here, and `up` and `scrape_*` are left out"
                );
                for name in IGNORED_SCRAPE_SETTINGS {
                    if node.attribute(name).is_some() {
                        message += &format!("; `{name}` is ignored");
                    }
                }
                note(message)
            }
            _ if self.reads == Reads::Lines => note(format!(
                "{id} is not run: each line is taken as an entry that it has decoded"
            ))
            .help(
                "`--label K=V` gives the labels that it would add, also those that start with `__`",
            ),
            _ => note(format!("{id} is not run: the sample is taken as what it gives")),
        })
    }

    /// Whether a rule reads labels that only the real host gives, so that it can't match the sample.
    pub fn lacks_labels_for(&self, rule: &Step) -> bool {
        let gives_all_labels = self.real.is_some()
            || self.reads != Reads::Lines
            || self.name.is_empty()
            || SAME_AS_THE_FEEDER.contains(&self.name);
        rule.body.contains("__meta_") && self.lacks_target_labels
            || rule.body.contains("\"__") && !gives_all_labels
    }
}
