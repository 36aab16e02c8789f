use super::BACKOFF;
use crate::catalogue::facts::Table;
use crate::catalogue::facts::check::words::*;

const ENDPOINT: Check = Shaped("endpoint", HostAndPort);
const ENCODING: Check = text("encoding", form::collector_encoding);
const GRPC_SERVER: &[Check] = &[When(Is("transport", &["tcp", "tcp4", "tcp6"]), &[ENDPOINT])];
const STRATEGIES: &[&str] = &["range", "roundrobin", "sticky", "cooperative-sticky"];

#[rustfmt::skip]
pub(in super::super) const TABLE: Table = &[
    ("otelcol/receiver/awscloudwatch.Arguments", &[NotEmpty("region")]),
    ("otelcol/receiver/awscloudwatch.AutodiscoverConfig", &[positive("limit")]),
    ("otelcol/receiver/awscloudwatch.GroupConfig", &[AtMostOne(&["autodiscover", "named"])]),
    ("otelcol/receiver/awscloudwatch.LogsConfig", &[
        AtMostOne(&["initial_lookback", "start_from"]),
        not_negative("initial_lookback"),
        text("start_from", form::dated),
        positive("max_events_per_request"),
        at_least("poll_interval", "1s"),
    ]),
    ("otelcol/receiver/awss3.Arguments", &[
        exactly_one!("start_time", "sqs"),
        When(Set("start_time"), &[AtLeastOne(&["end_time"])]),
        When(Set("end_time"), &[AtLeastOne(&["start_time"])]),
        text("start_time", form::dated),
        text("end_time", form::dated),
    ]),
    ("otelcol/receiver/awss3.S3DownloaderConfig", &[NotEmpty("s3_bucket")]),
    ("otelcol/receiver/awss3.SQSConfig", &[
        NotEmpty("queue_url"),
        NotEmpty("region"),
        between!("wait_time_seconds", "0", "20"),
        between!("max_number_of_messages", "1", "10"),
    ]),
    ("otelcol/receiver/cloudflare.Arguments", &[
        NotEmpty("endpoint"),
        ENDPOINT,
        OneOf("timestamp_format", &["", "unix", "unixnano", "rfc3339"]),
        In("tls", &[AtLeastOne(&["cert_file"]), AtLeastOne(&["key_file"])]),
    ]),
    ("otelcol/receiver/datadog.IntakeArguments", &[
        When(Is("behavior", &["proxy"]), &[AtLeastOne(&["proxy"])]),
        OneOf("behavior", &["", "disable", "proxy"]),
    ]),
    ("otelcol/receiver/faro.Arguments", &[When(Wired, &[NotEmpty("endpoint"), ENDPOINT])]),
    ("otelcol/receiver/file_stats.Arguments", &[NotEmpty("include")]),
    ("otelcol/receiver/file_stats.FilterArguments", &[exactly_one!("strict", "regexp")]),
    ("otelcol/receiver/filelog.Arguments", &[
        positive("max_concurrent_files"),
        not_negative("max_batches"),
        OneOf("compression", &["", "gzip", "auto"]),
        OneOf("start_at", &["beginning", "end"]),
        When(Is("start_at", &["end"]), &[Forbidden(&["delete_after_read"])]),
        not_negative("force_flush_period"),
        not_negative("exclude_older_than"),
        ENCODING,
        Shaped("operators", Operators),
        When(Set("output > logs"), &[
            NotEmpty("include"),
            text("include", form::glob),
            text("exclude", form::glob),
            at_least("fingerprint_size", "16"),
            positive("max_log_size"),
            Unsupported("header", "remove it: it needs a feature gate that Alloy can't open"),
        ]),
    ]),
    ("otelcol/receiver/filelog.HeaderConfig", &[
        NotEmpty("metadata_operators"),
        Shaped("metadata_operators", Operators),
    ]),
    ("otelcol/receiver/filelog.OrderingCriteria", &[not_negative("top_n"), AtLeastOne(&["regex"])]),
    ("otelcol/receiver/filelog.Sort", &[
        // Alloy and the Collector agree on no other name.
        AtLeastOne(&["sort_type"]),
        OneOf("sort_type", &["numeric", "timestamp"]),
        AtLeastOne(&["regex_key"]),
        When(Is("sort_type", &["timestamp"]), &[AtLeastOne(&["layout"]), text("location", form::time_zone)]),
    ]),
    ("otelcol/receiver/fluentforward.Arguments", &[NotEmpty("endpoint")]),
    ("otelcol/receiver/googlecloudpubsub.Arguments", &[
        text("subscription", form::pubsub_subscription),
        OneOf("compression", &["", "gzip"]),
    ]),
    ("otelcol/receiver/influxdb.Arguments", &[ENDPOINT, NotEmpty("endpoint")]),
    ("otelcol/receiver/jaeger.GRPC", GRPC_SERVER),
    ("otelcol/receiver/jaeger.ProtocolsArguments", &[AtLeastOne(&["grpc", "thrift_http", "thrift_binary", "thrift_compact"])]),
    ("otelcol/receiver/jaeger.ThriftBinary", &[ENDPOINT]),
    ("otelcol/receiver/jaeger.ThriftCompact", &[ENDPOINT]),
    ("otelcol/receiver/jaeger.ThriftHTTP", &[ENDPOINT]),
    ("otelcol/receiver/kafka.Arguments", &[
        AtMostOne(&["group_rebalance_strategy", "group_rebalance_strategies"]),
        OneOf("group_rebalance_strategies", STRATEGIES),
        When(Set("group_rebalance_strategy"), &[OneOf("group_rebalance_strategy", STRATEGIES)]),
        Deprecated("group_rebalance_strategy", "use `group_rebalance_strategies`"),
        When(Wired, &[text("protocol_version", form::kafka_release)]),
    ]),
    ("otelcol/receiver/kafka.ErrorBackOffArguments", &[When(Set("enabled"), BACKOFF)]),
    ("otelcol/receiver/otlp.Arguments", &[
        When(Set("output > traces"), &[In("http", &[text("traces_url_path", form::route)])]),
        When(Set("output > metrics"), &[In("http", &[text("metrics_url_path", form::route)])]),
        When(Set("output > logs"), &[In("http", &[text("logs_url_path", form::route)])]),
    ]),
    ("otelcol/receiver/otlp.GRPCServerArguments", GRPC_SERVER),
    ("otelcol/receiver/otlp.HTTPConfigArguments", &[
        ENDPOINT,
        NotEmpty("traces_url_path"),
        NotEmpty("metrics_url_path"),
        NotEmpty("logs_url_path"),
        Shaped("traces_url_path", Url),
        Shaped("metrics_url_path", Url),
        Shaped("logs_url_path", Url),
    ]),
    ("otelcol/receiver/solace.Arguments", &[text("queue", form::not_blank)]),
    ("otelcol/receiver/solace.Authentication", &[exactly_one!("sasl_plain", "sasl_xauth2", "sasl_external")]),
    ("otelcol/receiver/solace.FlowControlDelayedRetry", &[positive("delay")]),
    ("otelcol/receiver/splunkhec.Arguments", &[When(Wired, &[NotEmpty("endpoint"), ENDPOINT])]),
    ("otelcol/receiver/syslog.Arguments", &[
        AtLeastOne(&["tcp", "udp"]),
        OneOf("on_error", &["send", "send_quiet", "drop", "drop_quiet"]),
        When(Set("output > logs"), &[
            text("location", form::time_zone),
            AtMostOne(&["enable_octet_counting", "non_transparent_framing_trailer"]),
            When(Is("protocol", &["rfc3164"]), &[Forbidden(&["non_transparent_framing_trailer"])]),
            When(Unset("tcp"), &[Forbidden(&["enable_octet_counting", "non_transparent_framing_trailer"])]),
        ]),
    ]),
    ("otelcol/receiver/syslog.TCP", &[
        AtLeastOne(&["listen_address"]),
        Shaped("listen_address", HostAndPort),
        When(Set("max_log_size"), &[at_least("max_log_size", "64KiB")]),
        ENCODING,
    ]),
    ("otelcol/receiver/syslog.UDP", &[
        AtLeastOne(&["listen_address"]), Shaped("listen_address", HostAndPort),
        ENCODING,
    ]),
    ("otelcol/receiver/tcplog.Arguments", &[
        Shaped("listen_address", HostAndPort), at_least("max_log_size", "64KiB"),
        NotEmpty("listen_address"),
        ENCODING,
    ]),
    ("otelcol/receiver/tcplog.MultilineConfig", &[AtMostOne(&["line_start_pattern", "line_end_pattern"])]),
    ("otelcol/receiver/vcenter.Arguments", &[Shaped("endpoint", HttpUrl)]),
    ("otelcol/receiver/zipkin.Arguments", &[ENDPOINT]),
];
