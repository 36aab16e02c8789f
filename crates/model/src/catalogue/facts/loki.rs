//! Loki's components, and the stages of `loki.process`.

use super::Table;
use super::check::words::*;

const SOURCE: Check = NotEmpty("source");
const LOGIN: &[Check] = &[AtLeastOne(&["user"]), AtLeastOne(&["password"])];
const IDLE: Check = at_least("max_idle_duration", "1s");
const RATE: &[Check] = &[not_negative("rate"), at_most("rate", "1")];
const ASSIGNOR: &[Check] = &[OneOf("assignor", &["range", "roundrobin", "sticky"])];
pub(super) const MATCH_TYPE: Check = OneOf("match_type", &["=", "!=", "=~", "!~"]);

#[rustfmt::skip]
pub(super) const TABLE: Table = &[
    ("loki/process/metric.CounterConfig", &[
        IDLE,
        OneOf("action", &["inc", "add"]),
        When(Set("match_all"), &[Forbidden(&["value"])]),
        When(Set("count_entry_bytes"), &[AtLeastOne(&["match_all"]), OneOf("action", &["add"])]),
    ]),
    ("loki/process/metric.GaugeConfig", &[IDLE, OneOf("action", &["set", "inc", "dec", "add", "sub"])]),
    ("loki/process/metric.HistogramConfig", &[IDLE]),
    ("loki/process/stages.CRIConfig", &[positive("max_partial_lines")]),
    ("loki/process/stages.DropConfig", &[
        AtLeastOne(&["source", "expression", "older_than", "longer_than"]),
        AtMostOne(&["value", "expression"]),
        When(Set("value"), &[AtLeastOne(&["source"])]),
    ]),
    ("loki/process/stages.EventLogMessageConfig", &[text("source", form::legacy_label)]),
    ("loki/process/stages.GeoIPConfig", &[
        SOURCE,
        NotEmpty("db"),
        AtLeastOne(&["db_type", "custom_lookups"]),
        OneOf("db_type", &["", "asn", "city", "country"]),
        Shaped("custom_lookups", JmesPaths),
    ]),
    ("loki/process/stages.JSONConfig", &[
        SOURCE,
        AtLeastOne(&["expressions", "regex"]),
        Shaped("expressions", JmesPaths),
        Doubt(&[Shaped("expressions", JmesNames)]),
    ]),
    ("loki/process/stages.LabelAllowConfig", &[NotEmpty("values")]),
    ("loki/process/stages.LabelDropConfig", &[NotEmpty("values")]),
    ("loki/process/stages.LabelsConfig", &[OneOf("source_type", &["extracted", "structured_metadata"])]),
    ("loki/process/stages.LimitConfig", &[
        positive("rate"),
        positive("burst"),
        When(Set("by_label_name"), &[AtLeastOne(&["drop"])]),
    ]),
    ("loki/process/stages.LogfmtConfig", &[AtLeastOne(&["mapping", "regex"])]),
    ("loki/process/stages.LuhnFilterConfig", &[SOURCE]),
    ("loki/process/stages.MatchConfig", &[NotEmpty("selector"), OneOf("action", &["", "keep", "drop"])]),
    ("loki/process/stages.MultilineConfig", &[NotEmpty("firstline"), positive("max_wait_time")]),
    ("loki/process/stages.OutputConfig", &[SOURCE]),
    ("loki/process/stages.PatternConfig", &[SOURCE, Shaped("pattern", LokiPattern)]),
    ("loki/process/stages.RegexConfig", &[SOURCE, NotEmpty("expression")]),
    ("loki/process/stages.ReplaceConfig", &[NotEmpty("expression")]),
    ("loki/process/stages.RuleConfig", &[
        positive("limit"),
        When(Is("source_type", &["line"]), &[Forbidden(&["sources"])]),
    ]),
    ("loki/process/stages.SamplingConfig", RATE),
    ("loki/process/stages.SplitJSONConfig", &[SOURCE]),
    ("loki/process/stages.StructuredMetadataDropConfig", &[NotEmpty("values")]),
    ("loki/process/stages.TemplateConfig", &[SOURCE]),
    ("loki/process/stages.TenantConfig", &[exactly_one!("label", "source", "value")]),
    ("loki/process/stages.TimestampConfig", &[
        SOURCE,
        NotEmpty("format"),
        OneOf("action_on_failure", &["", "fudge", "skip"]),
        OneOf("action_on_duplicate_timestamp", &["", "fudge", "keep"]),
        text("location", form::time_zone),
    ]),
    ("loki/process/stages.WindowsEventConfig", &[SOURCE]),

    ("loki/rules/kubernetes.Arguments", &[
        positive("sync_interval"),
        NotEmpty("loki_namespace_prefix"),
        NotEmpty("loki_namespace_separator"),
    ]),
    ("loki/rules/kubernetes.Matcher", &[MATCH_TYPE]),
    ("loki/secretfilter.Arguments", RATE),
    ("loki/source/azure_event_hubs.Arguments", ASSIGNOR),
    ("loki/source/cloudflare.Arguments", &[not_negative("pull_range")]),
    ("loki/source/docker.Arguments", &[
        Shaped("host", Url),
        When(Set("http_client_config"), &[positive("refresh_interval")]),
    ]),
    ("loki/source/file.FileMatch", &[positive("sync_period")]),
    ("loki/source/gcplog.Arguments", &[exactly_one!("push", "pull")]),
    ("loki/source/gcplog/gcptypes.PushConfig", &[not_negative("push_timeout")]),
    ("loki/source/gelf.Arguments", &[Shaped("listen_address", HostAndPort)]),
    ("loki/source/journal.Arguments", &[Shaped("matches", JournalMatches)]),
    ("loki/source/kafka.Arguments", &[
        All(ASSIGNOR),
        NotEmpty("brokers"),
        NotEmpty("topics"),
        When(Set("version"), &[text("version", form::kafka_version)]),
    ]),
    ("loki/source/kafka.KafkaAuthentication", &[
        OneOf("type", &["", "none", "ssl", "sasl"]),
        When(Is("type", &["sasl"]), &[
            In("sasl_config", &[OneOf("mechanism", &["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"])]),
        ]),
        When(Is("type", &["sasl"]), &[In("sasl_config", &[When(IsNot("mechanism", &["OAUTHBEARER"]), LOGIN)])]),
        When(Is("type", &["sasl"]), &[AtLeastOne(&["sasl_config"])]),
    ]),
    ("loki/source/kubernetes_events.Arguments", &[NotEmpty("job_name"), OneOf("log_format", &["logfmt", "json"])]),
    ("loki/source/syslog.ListenerConfig", &[
        Doubt(&[Shaped("address", HostAndPort)]),
        OneOf("protocol", &["tcp", "udp"]),
        When(IsNot("syslog_format", &["rfc3164"]), &[Forbidden(&["rfc3164_cisco_components"])]),
        When(IsNot("syslog_format", &["rfc5424"]), &[Forbidden(&["rfc5424_allow_empty_msg"])]),
        When(IsNot("syslog_format", &["raw"]), &[Forbidden(&["raw_format_options"])]),
        When(Is("syslog_format", &["raw"]), &[
            Forbidden(&["use_rfc5424_message", "rfc3164_default_to_current_year", "use_incoming_timestamp"]),
        ]),
        Experimental(Is("syslog_format", &["raw"])),
        Experimental(Set("rfc3164_cisco_components")),
    ]),
    ("loki/source/syslog.RFC3164CiscoComponents", &[
        AtLeastOne(&["enable_all", "hostname", "message_counter", "second_fractions", "sequence_number"]),
    ]),
    ("loki/write.Arguments", &[AtLeastOne(&["endpoint"]), UniqueIn("endpoint", "name"), Distinct("endpoint")]),
    ("loki/write.EndpointOptions", &[Shaped("url", Url)]),
    ("loki/write.WalArguments", &[Compare("min_read_frequency", Below, Field("max_read_frequency"))]),
];
