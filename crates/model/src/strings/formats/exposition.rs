//! Prometheus's text format, and the formats that a scrape asks for.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::{Verdict, is_made_of, unless};

const TYPES: [&str; 7] =
    ["counter", "gauge", "summary", "untyped", "histogram", "gauge_histogram", "gaugehistogram"];

/// Alloy takes exactly this list for one that is not set, and adds protobuf to it as needed.
const DEFAULT_PROTOCOLS: [&str; 4] =
    ["OpenMetricsText1.0.0", "OpenMetricsText0.0.1", "PrometheusText1.0.0", "PrometheusText0.0.4"];

static SAMPLE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let label =
        r#"(?:[a-zA-Z_][[:word:]]*|"[[:word:]]+")[ \t]*=[ \t]*"(?:[^"\\]|\\[\\n"])*"[ \t]*"#;
    let labels = format!(r"\{{[ \t]*(?:{label},[ \t]*)*(?:{label})?\}}");
    let value = r"[-+]?(?:[0-9.]+(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity|nan))";
    let line =
        format!(r"^[a-zA-Z_:][[:word:]:]*[ \t]*(?:{labels})?[ \t]*{value}(?:[ \t]+[-+]?[0-9]+)?$");
    Regex::new(&line).ok()
});

pub fn exposition(text: &str) -> Verdict {
    let (lines, rest) = text.rsplit_once('\n').unwrap_or(("", text));
    let is_ended = rest.trim_matches([' ', '\t']).is_empty();
    unless(is_ended, "does not end with a line break", "add one after the last line")?;
    let mut typed = FxHashSet::default();
    for line in lines.split('\n').map(|line| line.trim_start_matches([' ', '\t'])) {
        if let Some(comment) = line.strip_prefix('#') {
            let words: Vec<_> = comment.split_ascii_whitespace().collect();
            if let [keyword @ ("TYPE" | "HELP"), name, rest @ ..] = &words[..] {
                let is_name = is_made_of(name, "_:\"");
                unless(
                    is_name,
                    "describes a metric with a bad name",
                    "use letters, digits and `_`",
                )?;
                if *keyword == "TYPE" && !rest.is_empty() {
                    let is_type = TYPES.contains(&rest.join(" ").to_ascii_lowercase().as_str());
                    let help = "use counter, gauge, histogram, summary or untyped";
                    unless(is_type, "gives a metric an unknown type", help)?;
                    unless(typed.insert(*name), "gives a metric two types", "remove one")?;
                }
            }
        // A name in quotes is passed over.
        } else if !line.is_empty() && !line.starts_with(['{', '"']) {
            unless(
                SAMPLE.as_ref().is_none_or(|sample| sample.is_match(line)),
                "holds a line that is not a sample",
                "write each as `name{label=\"value\"} 1`, with no blank at its end",
            )?;
        }
    }
    Ok(())
}

pub fn protocols_with_protobuf(protocols: &[&str]) -> Verdict {
    unless(
        protocols == DEFAULT_PROTOCOLS || protocols.contains(&"PrometheusProto"),
        "lacks \"PrometheusProto\"",
        "put it first: no other protocol carries native histograms",
    )
}

pub fn default_protocols(protocols: &[&str]) -> Verdict {
    unless(
        protocols == DEFAULT_PROTOCOLS,
        "can't be set",
        "remove `enable_protobuf_negotiation`, and put \"PrometheusProto\" first in the list",
    )
}
