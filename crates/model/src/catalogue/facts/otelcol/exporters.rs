use crate::catalogue::facts::Table;
use crate::catalogue::facts::check::words::*;

const PER_SIGNAL: &str = "set it in the `logs`, `metrics` and `traces` blocks";
const GZIP: Check = OneOf("compression", &["", "gzip"]);
const BY_METADATA: &[Check] =
    &[Forbidden(&["topic_from_metadata_key", "message_key_from_metadata_key"])];
const VERSIONS: &[Check] =
    &[When(Is("max_version", &["1.0", "1.1"]), &[OneOf("min_version", &["1.0", "1.1"])])];
#[rustfmt::skip]
const SASL: &[Check] = &[
    OneOf("mechanism", &["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "AWS_MSK_IAM_OAUTHBEARER"]),
    When(IsNot("mechanism", &["AWS_MSK_IAM_OAUTHBEARER"]), &[NotEmpty("username"), NotEmpty("password")]),
    between!("version", "0", "1"),
];
#[rustfmt::skip]
const RETRY: &[Check] = &[When(Set("enabled"), &[
    not_negative("initial_interval"),
    not_negative("max_interval"),
    at_most("randomization_factor", "1"),
    When(Set("max_elapsed_time"), &[
        Compare("max_elapsed_time", AtLeast, Field("initial_interval")),
        Compare("max_elapsed_time", AtLeast, Field("max_interval")),
    ]),
])];

#[rustfmt::skip]
pub(in super::super) const TABLE: Table = &[
    ("otelcol/exporter/awss3.S3Uploader", &[
        NotEmpty("region"),
        AtLeastOne(&["s3_bucket", "endpoint"]),
        OneOf("storage_class", lists::S3_STORAGE_CLASSES),
        When(Set("acl"), &[OneOf("acl", lists::S3_ACLS)]),
        OneOf("compression", &["", "none", "gzip", "zstd"]),
        OneOf("retry_mode", &["standard", "adaptive", "nop"]),
        OneOf("unique_key_func_name", &["", "uuidv7"]),
    ]),
    ("otelcol/exporter/datadog.Arguments", &[
        When(Set("only_metadata"), &[
            AtLeastOne(&["host_metadata"]),
            In("host_metadata", &[AtLeastOne(&["enabled"]), OneOf("hostname_source", &["first_resource"])]),
        ]),
    ]),
    ("otelcol/exporter/datadog/config.DatadogAPIArguments", &[NotEmpty("api_key")]),
    ("otelcol/exporter/datadog/config.DatadogHistogramArguments", &[
        When(Is("mode", &["nobuckets"]), &[AtLeastOne(&["send_aggregation_metrics"])]),
    ]),
    ("otelcol/exporter/datadog/config.DatadogTracesArguments", &[
        not_negative("trace_buffer"),
        Shaped("span_name_remappings", Values(form::not_empty)),
    ]),
    ("otelcol/exporter/debug.Arguments", &[OneOfInAnyCase("verbosity", &["basic", "normal", "detailed"])]),
    ("otelcol/exporter/faro.HTTPClientArguments", &[NotEmpty("endpoint")]),
    ("otelcol/exporter/file.Arguments", &[
        NotEmpty("path"),
        AtMostOne(&["append", "rotation"]),
        OneOf("format", &["json", "proto"]),
        OneOf("compression", &["", "zstd"]),
        not_negative("flush_interval"),
        Unsupported("encoding", "remove it, and choose a `format`"),
        When(Set("group_by > enabled"), &[text("path", form::path_with_one_star)]),
    ]),
    ("otelcol/exporter/file.GroupBy", &[When(Set("enabled"), &[NotEmpty("resource_attribute")])]),
    ("otelcol/exporter/googlecloud/config.GoogleCloudLogArguments", &[GZIP]),
    ("otelcol/exporter/googlecloud/config.GoogleCloudMetricArguments", &[GZIP]),
    ("otelcol/exporter/googlecloudpubsub.Arguments", &[text("topic", form::pubsub_topic), GZIP]),
    ("otelcol/exporter/googlecloudpubsub/config.GoogleCloudPubSubOrderingConfigArguments", &[
        When(Set("enabled"), &[AtLeastOne(&["from_resource_attribute"])]),
    ]),
    ("otelcol/exporter/googlecloudpubsub/config.GoogleCloudPubSubWatermarkArguments", &[
        OneOf("behavior", &["", "current", "earliest"]),
    ]),
    ("otelcol/exporter/kafka.Arguments", &[
        Deprecated("topic", PER_SIGNAL), Deprecated("encoding", PER_SIGNAL),
        NotEmpty("brokers"),
        text("protocol_version", form::kafka_release),
        positive("conn_idle_timeout"),
        AtMostOne(&["partition_logs_by_resource_attributes", "partition_logs_by_trace_id", "logs > message_key_from_metadata_key"]),
        AtMostOne(&["partition_metrics_by_resource_attributes", "metrics > message_key_from_metadata_key"]),
        AtMostOne(&["partition_traces_by_id", "traces > message_key_from_metadata_key"]),
        // These need a batch that is parted by the same keys, which Alloy has no argument for.
        When(Set("sending_queue > enabled"), &[
            When(Set("sending_queue > batch"), &[
                Forbidden(&["include_metadata_keys"]),
                In("logs", BY_METADATA),
                In("metrics", BY_METADATA),
                In("traces", BY_METADATA),
            ]),
        ]),
        In("authentication", &[In("sasl", SASL), In("tls", VERSIONS)]),
        In("tls", VERSIONS),
        In("sending_queue", &[When(Set("enabled"), &[positive("num_consumers"), AtMostOne(&["storage", "wait_for_result"])])]),
        In("retry_on_failure", RETRY),
    ]),
    ("otelcol/exporter/kafka.Producer", &[
        OneOf("compression", &["none", "gzip", "snappy", "lz4", "zstd"]),
        When(Is("compression", &["gzip"]), &[In("compression_params", &[between!("level", "-2", "9")])]),
        When(Is("compression", &["snappy", "lz4"]), &[Forbidden(&["compression_params > level"])]),
        not_negative("max_message_bytes"),
        Compare("max_message_bytes", AtMost, Field("max_broker_write_bytes")),
        between!("max_broker_write_bytes", "104857600", "2147483647"),
        at_least("flush_max_messages", "1"),
        between!("required_acks", "-1", "1"),
    ]),
    ("otelcol/exporter/kafka.RecordPartitionerConfig", &[AtMostOne(&["sticky_key", "round_robin", "least_backup"])]),
    ("otelcol/exporter/kafka.StickyKeyPartitionerConfig", &[OneOf("hasher", &["sarama_compat", "murmur2"])]),
    ("otelcol/exporter/loadbalancing.AWSCloudMapResolver", &[
        OneOf("health_status", &["HEALTHY", "UNHEALTHY", "ALL", "HEALTHY_OR_ELSE_ALL"]),
    ]),
    ("otelcol/exporter/loadbalancing.Arguments", &[
        OneOf("routing_key", &["traceID", "service", "resource", "metric", "streamID"]),
    ]),
    ("otelcol/exporter/loadbalancing.DNSResolver", &[NotEmpty("hostname")]),
    ("otelcol/exporter/loadbalancing.KubernetesResolver", &[NotEmpty("service")]),
    ("otelcol/exporter/loadbalancing.ResolverSettings", &[exactly_one!("static", "dns", "kubernetes", "aws_cloud_map")]),
    ("otelcol/exporter/loadbalancing.StaticResolver", &[NotEmpty("hostnames")]),
    ("otelcol/exporter/otlphttp.Arguments", &[
        OneOf("encoding", &["proto", "json"]),
        AtLeastOne(&["client > endpoint", "traces_endpoint", "metrics_endpoint", "logs_endpoint"]),
        // Every signal needs an endpoint, fed or not. Each asks for the next, so one error is given.
        When(Set("traces_endpoint"), &[AtLeastOne(&["client > endpoint", "metrics_endpoint"])]),
        When(Set("metrics_endpoint"), &[AtLeastOne(&["client > endpoint", "logs_endpoint"])]),
        When(Set("logs_endpoint"), &[AtLeastOne(&["client > endpoint", "traces_endpoint"])]),
        Shaped("traces_endpoint", Url),
        Shaped("metrics_endpoint", Url),
        Shaped("logs_endpoint", Url),
        In("client", &[Shaped("endpoint", Url)]),
    ]),
    ("otelcol/exporter/prometheus.Arguments", &[
        NotZero("gc_frequency"),
        Doubt(&[not_negative("gc_frequency")]),
        Experimental(Set("convert_classic_histograms_to_nhcb")),
        Experimental(Set("start_timestamp_zero_ingestion")),
    ]),
    ("otelcol/exporter/splunkhec/config.SplunkConf", &[
        NotEmpty("token"),
        AtLeastOne(&["log_data_enabled", "profiling_data_enabled"]),
        at_most("max_content_length_logs", "838860800"),
        at_most("max_content_length_metrics", "838860800"),
        at_most("max_content_length_traces", "838860800"),
    ]),
    ("otelcol/exporter/splunkhec/config.SplunkHecClientArguments", &[NotEmpty("endpoint")]),
];
