use alloy_host_diagnostic::Level;
use alloy_host_model::strings::{Fault, re2};
use alloy_host_model::{Block, Config};

use super::{RELABEL_RULE, check_attribute, check_value};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "invalid-regex",
    why: "Alloy's regular expressions are Go's, which have no look-around, back-references or \
          possessive repetition. One that Go can't compile keeps its component from starting.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.drop {
		expression = "^(?!ERROR)"
	}
}"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.drop {
		expression = "^(DEBUG|INFO)"
	}
}"#,
    check,
};

const LANGUAGE: &str = "regular expression";

fn check(config: &Config, report: &mut Report) {
    for block in config.blocks() {
        match block.schema_id() {
            RELABEL_RULE => check_attribute(block, "regex", LANGUAGE, &anchored, report),
            "loki/source/kafka.Arguments" => {
                check_attribute(block, "topics", LANGUAGE, &topic, report)
            }
            _ => {
                for value in patterns(block).iter().filter_map(|name| block.value(name)) {
                    let level = if is_switched_off(block) { Level::Warning } else { Level::Error };
                    check_value(value, level, LANGUAGE, &plain, report);
                }
            }
        }
    }
}

/// Alloy compiles the patterns of these collectors only once they are enabled.
fn is_switched_off(block: Block) -> bool {
    let lacks_it = |list| {
        let names = block.component().texts(list);
        names.is_some_and(|names| !names.contains(&block.name()))
    };
    matches!(block.name(), "ethtool" | "systemd")
        && lacks_it("enable_collectors")
        && lacks_it("set_collectors")
}

fn plain(pattern: &str) -> Result<(), Fault> {
    re2::check(pattern).map(drop)
}

/// Relabelling pastes the pattern into a group, which fixes `a)|(b`, and breaks `\Qa`.
fn anchored(pattern: &str) -> Result<(), Fault> {
    let alone = plain(pattern);
    if alone.is_ok() && !pattern.contains("\\Q") || plain(&format!("^(?s:{pattern})$")).is_ok() {
        return Ok(());
    }
    alone?;
    Err(Fault::new(0..pattern.len(), "`\\Q` is never ended", "end the quoted text with `\\E`"))
}

fn topic(topic: &str) -> Result<(), Fault> {
    if topic.starts_with('^') { plain(topic) } else { Ok(()) }
}

/// The attributes of a block that hold patterns, though their type is a plain string.
fn patterns(block: Block) -> &'static [&'static str] {
    let id = block.schema_id();
    let Some(dot) = memchr::memrchr(b'.', id.as_bytes()) else { return &[] };
    let (package, name) = (&id[..dot], &id[dot + 1..]);
    let matches_by_regex = |block: Block| block.text("match_type") == Some("regexp");
    match (package, name) {
        ("loki/process/stages", "RegexConfig" | "ReplaceConfig" | "DropConfig") => &["expression"],
        ("loki/process/stages", "JSONConfig" | "LogfmtConfig" | "StructuredMetadataConfig") => {
            &["regex"]
        }
        ("loki/process/stages", "MultilineConfig") => &["firstline"],
        ("loki/process/stages", "LuhnFilterConfig") => &["skip_regex"],
        ("otelcol", "AttrActionKeyValue") => &["pattern"],
        ("otelcol", "MatchProperties") if matches_by_regex(block) => {
            &["services", "span_names", "log_bodies", "log_severity_texts", "metric_names"]
        }
        ("otelcol" | "otelcol/receiver/tcplog", "MultilineConfig") => {
            &["line_start_pattern", "line_end_pattern"]
        }
        ("otelcol/exporter/datadog/config", "DatadogTracesArguments") => &["ignore_resources"],
        ("otelcol/exporter/googlecloud/config", "ResourceFilter") => &["regex"],
        ("otelcol/processor/cumulativetodelta", "MatchArgs") if matches_by_regex(block) => {
            &["metrics"]
        }
        ("otelcol/processor/k8sattributes", "ExcludePodConfig") => &["name"],
        ("otelcol/processor/k8sattributes", "FieldExtractConfig") => &["key_regex"],
        ("otelcol/processor/metricstarttime", "Arguments") => &["start_time_metric_regex"],
        ("otelcol/processor/redaction", "Arguments") => {
            &["allowed_values", "blocked_values", "blocked_key_patterns", "ignored_key_patterns"]
        }
        ("otelcol/processor/resourcedetection/internal/aws/ec2", "Config") => &["tags"],
        ("otelcol/processor/resourcedetection/internal/azure", "Config") => &["tags"],
        ("otelcol/processor/span", "ToAttributes") => &["rules"],
        ("otelcol/processor/tail_sampling", "StringAttributeConfig")
            if block.bool("enabled_regex_matching") == Some(true) =>
        {
            &["values"]
        }
        ("otelcol/receiver/file_stats", "FilterArguments") => &["regexp"],
        ("otelcol/receiver/filelog", "OrderingCriteria") => &["regex"],
        ("otelcol/receiver/filelog", "HeaderConfig") => &["pattern"],
        ("prometheus/exporter/consul", "Arguments") => &["kv_filter"],
        ("prometheus/exporter/kafka", "Arguments") => &[
            "topics_filter_regex",
            "topics_exclude_regex",
            "groups_filter_regex",
            "groups_exclude_regex",
        ],
        ("prometheus/exporter/process", "MatcherGroup") => &["cmdline"],
        ("prometheus/exporter/unix", _) => collector_patterns(name),
        ("prometheus/exporter/windows", "IISConfig") => {
            &["app_include", "app_exclude", "site_include", "site_exclude"]
        }
        ("prometheus/exporter/windows", _) => &["include", "exclude"],
        ("service/http", "WindowsClientFilter") => &["subject_regex"],
        _ => &[],
    }
}

fn collector_patterns(collector: &str) -> &'static [&'static str] {
    match collector {
        "ArpConfig" | "DiskStatsConfig" | "NetdevConfig" => &["device_include", "device_exclude"],
        "CPUConfig" => &["bugs_include", "flags_include"],
        "EthToolConfig" => &["device_include", "device_exclude", "metrics_include"],
        "FilesystemConfig" => &["fs_types_exclude", "mount_points_exclude"],
        "HwMonConfig" => &["chip_include", "chip_exclude"],
        "NetclassConfig" | "TapestatsConfig" => &["ignored_devices"],
        "NetstatConfig" | "VMStatConfig" => &["fields"],
        "PowersupplyConfig" => &["ignored_supplies"],
        "SystemdConfig" => &["unit_include", "unit_exclude"],
        _ => &[],
    }
}
