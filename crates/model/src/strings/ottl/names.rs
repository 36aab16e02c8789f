//! The functions and constants of OTTL. Each list is sorted.
//!
//! They are those of the Collector's releases around the one in Alloy, so that none is missed.

use super::Context;

/// Functions that give a value.
#[rustfmt::skip]
pub const CONVERTERS: &[&str] = &[
    "AdjustedCount", "All", "Any", "Base64Decode", "Base64Encode", "Bool", "Coalesce",
    "CommunityID", "Concat", "ContainsValue", "ConvertAttributesToElementsXML", "ConvertCase",
    "ConvertTextToElementsXML", "Day", "Decode", "Double", "Duration", "ExtractGrokPatterns",
    "ExtractPatterns", "FNV", "Filter", "Find", "Format", "FormatTime", "GetXML",
    "HasAttrKeyOnDatapoint", "HasAttrOnDatapoint", "HasPrefix", "HasSuffix", "Hex", "Hour",
    "Hours", "Index", "InsertXML", "Int", "IsBool", "IsDouble", "IsEmpty", "IsInCIDR", "IsInt",
    "IsList", "IsMap", "IsMatch", "IsRootSpan", "IsString", "IsValidLuhn", "Keys", "Len", "Log",
    "MD5", "MapEach", "MapKeys", "Microseconds", "Milliseconds", "Minute", "Minutes", "Month",
    "Murmur3Hash", "Murmur3Hash128", "Nanosecond", "Nanoseconds", "Now", "ParseCEF", "ParseCLF",
    "ParseCSV", "ParseELF", "ParseInt", "ParseJSON", "ParseKeyValue", "ParseLEEF", "ParseSeverity",
    "ParseSimplifiedXML", "ParseXML", "ProfileID", "Reduce", "RemoveXML", "SHA1", "SHA256",
    "SHA512", "Second", "Seconds", "SliceToMap", "Sort", "SpanID", "Split", "String", "Substring",
    "Time", "ToCamelCase", "ToKeyValueString", "ToLowerCase", "ToSnakeCase", "ToUpperCase",
    "TraceID", "Trim", "TrimPrefix", "TrimSuffix", "TruncateTime", "URL", "UUID", "UUIDv7", "Unix",
    "UnixMicro", "UnixMilli", "UnixNano", "UnixSeconds", "UserAgent", "Values", "Weekday", "When",
    "XXH128", "XXH3", "Year",
];

/// Functions that make a statement.
#[rustfmt::skip]
pub const EDITORS: &[&str] = &[
    "aggregate_on_attribute_value", "aggregate_on_attributes", "append", "clear",
    "convert_exponential_histogram_to_histogram", "convert_gauge_to_sum", "convert_sum_to_gauge",
    "convert_summary_count_val_to_sum", "convert_summary_quantile_val_to_gauge",
    "convert_summary_sum_val_to_sum", "copy_metric", "delete_index", "delete_key",
    "delete_matching_keys", "extract_count_metric", "extract_percentile_metric",
    "extract_sum_metric", "flatten", "keep_keys", "keep_matching_keys", "limit",
    "merge_histogram_buckets", "merge_maps", "replace_all_matches", "replace_all_patterns",
    "replace_match", "replace_pattern", "scale_metric", "set", "set_semconv_span_name",
    "stringify_all", "truncate_all",
];

/// The names of enumerated values.
#[rustfmt::skip]
pub const CONSTANTS: &[&str] = &[
    "AGGREGATION_TEMPORALITY_CUMULATIVE", "AGGREGATION_TEMPORALITY_DELTA",
    "AGGREGATION_TEMPORALITY_UNSPECIFIED", "FLAG_NONE", "FLAG_NO_RECORDED_VALUE",
    "METRIC_DATA_TYPE_EXPONENTIAL_HISTOGRAM", "METRIC_DATA_TYPE_GAUGE",
    "METRIC_DATA_TYPE_HISTOGRAM", "METRIC_DATA_TYPE_NONE", "METRIC_DATA_TYPE_SUM",
    "METRIC_DATA_TYPE_SUMMARY", "SEVERITY_NUMBER_DEBUG", "SEVERITY_NUMBER_DEBUG2",
    "SEVERITY_NUMBER_DEBUG3", "SEVERITY_NUMBER_DEBUG4", "SEVERITY_NUMBER_ERROR",
    "SEVERITY_NUMBER_ERROR2", "SEVERITY_NUMBER_ERROR3", "SEVERITY_NUMBER_ERROR4",
    "SEVERITY_NUMBER_FATAL", "SEVERITY_NUMBER_FATAL2", "SEVERITY_NUMBER_FATAL3",
    "SEVERITY_NUMBER_FATAL4", "SEVERITY_NUMBER_INFO", "SEVERITY_NUMBER_INFO2",
    "SEVERITY_NUMBER_INFO3", "SEVERITY_NUMBER_INFO4", "SEVERITY_NUMBER_TRACE",
    "SEVERITY_NUMBER_TRACE2", "SEVERITY_NUMBER_TRACE3", "SEVERITY_NUMBER_TRACE4",
    "SEVERITY_NUMBER_UNSPECIFIED", "SEVERITY_NUMBER_WARN", "SEVERITY_NUMBER_WARN2",
    "SEVERITY_NUMBER_WARN3", "SEVERITY_NUMBER_WARN4", "SPAN_KIND_CLIENT", "SPAN_KIND_CONSUMER",
    "SPAN_KIND_INTERNAL", "SPAN_KIND_PRODUCER", "SPAN_KIND_SERVER", "SPAN_KIND_UNSPECIFIED",
    "STATUS_CODE_ERROR", "STATUS_CODE_OK", "STATUS_CODE_UNSET",
];

/// The only context that has the editor, if not all have.
pub fn home(editor: &str) -> Option<Context> {
    match editor {
        "extract_sum_metric"
        | "extract_count_metric"
        | "extract_percentile_metric"
        | "convert_gauge_to_sum"
        | "convert_sum_to_gauge"
        | "copy_metric"
        | "scale_metric"
        | "aggregate_on_attributes"
        | "aggregate_on_attribute_value"
        | "convert_exponential_histogram_to_histogram"
        | "convert_summary_quantile_val_to_gauge" => Some(Context::Metric),
        "convert_summary_sum_val_to_sum"
        | "convert_summary_count_val_to_sum"
        | "merge_histogram_buckets" => Some(Context::DataPoint),
        "set_semconv_span_name" => Some(Context::Span),
        _ => None,
    }
}

/// The arguments that a common function must have. Releases add optional ones, so more may follow.
pub fn required(function: &str) -> &'static [&'static str] {
    match function {
        "set" => &["target", "value"],
        "delete_key" => &["target", "key"],
        "keep_keys" => &["target", "keys"],
        "truncate_all" => &["target", "limit"],
        "limit" => &["target", "limit", "priority_keys"],
        "merge_maps" => &["target", "source", "strategy"],
        "delete_matching_keys" | "keep_matching_keys" | "IsMatch" | "ExtractPatterns" => {
            &["target", REGEX]
        }
        "replace_match" | "replace_all_matches" => &["target", "glob", "replacement"],
        "replace_pattern" => &["target", REGEX, "replacement"],
        "replace_all_patterns" => &["target", "mode", REGEX, "replacement"],
        "Concat" => &["values", "delimiter"],
        "Split" => &["target", "delimiter"],
        "ConvertCase" => &["target", "case"],
        "Substring" => &["target", "start", "length"],
        "Time" => &["target", "format"],
        _ => &[],
    }
}

/// An argument that is a regular expression.
pub const REGEX: &str = "regex";
