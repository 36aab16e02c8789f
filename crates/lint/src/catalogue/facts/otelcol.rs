//! OpenTelemetry's components. Most of their checks are the Collector's, whose source is not in
//! Alloy's checkout: only its well-known closed sets of values are here.

use super::Table;
use super::check::words::*;
use super::common::TLS_FILES;

const TLS_VERSIONS: &[&str] = &["", "1.0", "1.1", "1.2", "1.3"];
const TLS: Check =
    All(&[TLS_FILES, OneOf("min_version", TLS_VERSIONS), OneOf("max_version", TLS_VERSIONS)]);
const ENDPOINT: Check = Shaped("endpoint", HostAndPort);
const GRPC_SERVER: &[Check] = &[When(Is("transport", &["tcp", "tcp4", "tcp6"]), &[ENDPOINT])];
const BACKOFF: &[Check] = &[above("multiplier", "1"), not_negative("randomization_factor")];
const STRATEGIES: &[&str] = &["range", "roundrobin", "sticky", "cooperative-sticky"];
const PER_SIGNAL: &str = "set it in the `logs`, `metrics` and `traces` blocks";

#[rustfmt::skip]
const POLICY: &[Check] = &[
    OneOf("type", &[
        "always_sample", "and", "boolean_attribute", "bytes_limiting", "composite", "drop", "latency",
        "not", "numeric_attribute", "ottl_condition", "probabilistic", "rate_limiting", "span_count",
        "status_code", "string_attribute", "trace_flags", "trace_state",
    ]),
    Doubt(&[
        When(Is("type", &["latency"]), &[AtLeastOne(&["latency"])]),
        When(Is("type", &["numeric_attribute"]), &[AtLeastOne(&["numeric_attribute"])]),
        When(Is("type", &["ottl_condition"]), &[AtLeastOne(&["ottl_condition"])]),
        When(Is("type", &["probabilistic"]), &[AtLeastOne(&["probabilistic"])]),
        When(Is("type", &["rate_limiting"]), &[AtLeastOne(&["rate_limiting"])]),
        When(Is("type", &["status_code"]), &[AtLeastOne(&["status_code"])]),
        When(Is("type", &["string_attribute"]), &[AtLeastOne(&["string_attribute"])]),
    ]),
];

#[rustfmt::skip]
pub(super) const TABLE: Table = &[
    ("otelcol.AttrActionKeyValue", &[
        OneOfInAnyCase("action", &["insert", "update", "upsert", "delete", "hash", "extract", "convert"]),
        When(Is("action", &["delete", "hash"]), &[AtLeastOne(&["key", "pattern"])]),
        When(Is("action", &["insert", "update", "upsert", "extract", "convert"]), &[AtLeastOne(&["key"])]),
        When(Is("action", &["insert", "update", "upsert"]), &[exactly_one!("value", "from_attribute", "from_context")]),
        When(Is("action", &["extract"]), &[AtLeastOne(&["pattern"])]),
        When(Is("action", &["convert"]), &[OneOf("converted_type", &["int", "double", "string"])]),
    ]),
    ("otelcol.BatchConfig", &[
        OneOf("sizer", &["items", "bytes"]),
        positive("flush_timeout"),
        not_negative("min_size"),
        When(Set("max_size"), &[Compare("max_size", AtLeast, Field("min_size"))]),
    ]),
    ("otelcol.MatchProperties", &[OneOf("match_type", &["strict", "regexp"])]),
    ("otelcol.MultilineConfig", &[exactly_one!("line_start_pattern", "line_end_pattern")]),
    ("otelcol.QueueArguments", &[When(Set("enabled"), &[
        positive("queue_size"),
        OneOf("sizer", &["requests", "items", "bytes"]),
    ])]),
    ("otelcol.RetryArguments", BACKOFF),
    ("otelcol.TLSClientArguments", &[When(Unset("insecure"), &[TLS])]),
    ("otelcol.TLSServerArguments", &[TLS]),

    ("otelcol/auth/basic.Arguments", &[
        AtLeastOne(&["username", "password", "client_auth", "htpasswd"]),
        When(Set("username"), &[AtLeastOne(&["password"])]),
        // A server side is built too, whether it is used or not, and that needs credentials.
        When(Set("client_auth"), &[Doubt(&[AtLeastOne(&["username", "htpasswd"])])]),
    ]),
    ("otelcol/auth/headers.Header", &[NotEmpty("key"), exactly_one!("value", "from_context", "from_attribute")]),

    ("otelcol/connector/host_info.Arguments", &[NotEmpty("host_identifiers"), positive("metrics_flush_interval")]),
    ("otelcol/connector/servicegraph.Arguments", &[positive("cache_loop"), positive("store_expiration_loop")]),
    ("otelcol/connector/servicegraph.StoreConfig", &[positive("max_items"), positive("ttl")]),
    ("otelcol/connector/spanmetrics.Arguments", &[
        positive("metrics_flush_interval"),
        OneOf("aggregation_temporality", &["CUMULATIVE", "DELTA"]),
        UniqueIn("dimension", "name"),
        Deprecated("dimensions_cache_size", "use `aggregation_cardinality_limit`"),
    ]),
    ("otelcol/connector/spanmetrics.ExponentialHistogramConfig", &[positive("max_size")]),
    ("otelcol/connector/spanmetrics.HistogramConfig", &[OneOf("unit", &["ms", "s"]), exactly_one!("explicit", "exponential")]),

    ("otelcol/exporter/debug.Arguments", &[OneOfInAnyCase("verbosity", &["basic", "normal", "detailed"])]),
    ("otelcol/exporter/kafka.Arguments", &[Deprecated("topic", PER_SIGNAL), Deprecated("encoding", PER_SIGNAL)]),
    ("otelcol/exporter/loadbalancing.AWSCloudMapResolver", &[
        OneOf("health_status", &["HEALTHY", "UNHEALTHY", "ALL", "HEALTHY_OR_ELSE_ALL"]),
    ]),
    ("otelcol/exporter/loadbalancing.Arguments", &[
        OneOf("routing_key", &["traceID", "service", "resource", "metric", "streamID"]),
    ]),
    ("otelcol/exporter/loadbalancing.ResolverSettings", &[exactly_one!("static", "dns", "kubernetes", "aws_cloud_map")]),
    ("otelcol/exporter/otlphttp.Arguments", &[OneOf("encoding", &["proto", "json"])]),
    ("otelcol/exporter/prometheus.Arguments", &[
        positive("gc_frequency"),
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
    ("otelcol/extension/jaeger_remote_sampling.Arguments", &[AtLeastOne(&["grpc", "http"])]),
    ("otelcol/extension/jaeger_remote_sampling.ArgumentsSource", &[exactly_one!("content", "file", "remote")]),

    ("otelcol/processor/batch.Arguments", &[
        When(Set("send_batch_max_size"), &[Compare("send_batch_size", AtMost, Field("send_batch_max_size"))]),
    ]),
    ("otelcol/processor/cumulativetodelta.Arguments", &[
        not_negative("max_staleness"),
        OneOf("initial_value", &["auto", "keep", "drop"]),
    ]),
    ("otelcol/processor/cumulativetodelta.MatchArgs", &[
        When(Set("metrics"), &[AtLeastOne(&["match_type"])]),
        When(Set("match_type"), &[AtLeastOne(&["metrics"]), OneOf("match_type", &["strict", "regexp"])]),
        OneOf("metric_types", &["sum", "histogram"]),
    ]),
    ("otelcol/processor/deltatocumulative.Arguments", &[positive("max_stale"), not_negative("max_streams")]),
    ("otelcol/processor/discovery.Arguments", &[
        OneOf("operation_type", &["insert", "update", "upsert"]),
        OneOf("pod_associations", &["ip", "net.host.ip", "k8s.pod.ip", "hostname", "connection"]),
    ]),
    ("otelcol/processor/interval.Arguments", &[positive("interval")]),
    ("otelcol/processor/k8sattributes.Arguments", &[OneOf("auth_type", &["", "none", "serviceAccount", "kubeConfig", "tls"])]),
    ("otelcol/processor/k8sattributes.FieldExtractConfig", &[AtMostOne(&["key", "key_regex"])]),
    ("otelcol/processor/memorylimiter.Arguments", &[
        positive("check_interval"),
        exactly_one!("limit", "limit_percentage"),
        When(Set("limit"), &[Compare("spike_limit", Below, Field("limit"))]),
        When(Set("limit_percentage"), &[
            at_most("limit_percentage", "100"),
            positive("spike_limit_percentage"),
            at_most("spike_limit_percentage", "100"),
        ]),
    ]),
    ("otelcol/processor/metricstarttime.Arguments", &[
        OneOf("strategy", &["true_reset_point", "subtract_initial_point", "start_time_metric"]),
        positive("gc_interval"),
    ]),
    ("otelcol/processor/probabilistic_sampler.Arguments", &[
        not_negative("sampling_percentage"),
        OneOf("attribute_source", &["", "traceID", "record"]),
    ]),
    ("otelcol/processor/resourcedetection.Arguments", &[NotEmpty("detectors"), OneOf("detectors", &[
        "env", "system", "akamai", "aks", "alibaba_ecs", "azure", "consul", "digitalocean", "docker",
        "dynatrace", "ec2", "ecs", "eks", "elasticbeanstalk", "gcp", "heroku", "hetzner", "kubeadm",
        "kubernetes_node", "lambda", "nova", "openshift", "oraclecloud", "scaleway", "tencent_cvm",
        "upcloud", "vultr",
    ])]),
    ("otelcol/processor/resourcedetection/internal/system.Config", &[
        OneOf("hostname_sources", &["os", "dns", "cname", "lookup"]),
    ]),
    ("otelcol/processor/span.Status", &[
        OneOf("code", &["Ok", "Error", "Unset"]),
        When(Is("code", &["Ok", "Unset"]), &[Forbidden(&["description"])]),
    ]),
    ("otelcol/processor/tail_sampling.AndSubPolicyConfig", POLICY),
    ("otelcol/processor/tail_sampling.Arguments", &[at_least("decision_wait", "1ms"), positive("num_traces")]),
    ("otelcol/processor/tail_sampling.CompositeSubPolicyConfig", POLICY),
    ("otelcol/processor/tail_sampling.NotSubPolicyConfig", POLICY),
    ("otelcol/processor/tail_sampling.PolicyConfig", POLICY),
    ("otelcol/processor/tail_sampling.StatusCodeConfig", &[
        NotEmpty("status_codes"),
        OneOf("status_codes", &["OK", "ERROR", "UNSET"]),
    ]),

    ("otelcol/receiver/datadog.IntakeArguments", &[When(Is("behavior", &["proxy"]), &[AtLeastOne(&["proxy"])])]),
    ("otelcol/receiver/file_stats.Arguments", &[NotEmpty("include")]),
    ("otelcol/receiver/file_stats.FilterArguments", &[exactly_one!("strict", "regexp")]),
    ("otelcol/receiver/filelog.Arguments", &[
        positive("max_concurrent_files"),
        not_negative("max_batches"),
        not_negative("poll_interval"),
        OneOf("compression", &["", "gzip", "auto"]),
        OneOf("start_at", &["beginning", "end"]),
        When(Is("start_at", &["end"]), &[Forbidden(&["delete_after_read"])]),
    ]),
    ("otelcol/receiver/fluentforward.Arguments", &[NotEmpty("endpoint")]),
    ("otelcol/receiver/googlecloudpubsub.Arguments", &[OneOf("compression", &["", "gzip"])]),
    ("otelcol/receiver/influxdb.Arguments", &[ENDPOINT]),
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
    ]),
    ("otelcol/receiver/kafka.ErrorBackOffArguments", &[When(Set("enabled"), BACKOFF)]),
    ("otelcol/receiver/otlp.GRPCServerArguments", GRPC_SERVER),
    ("otelcol/receiver/otlp.HTTPConfigArguments", &[
        ENDPOINT,
        NotEmpty("traces_url_path"),
        NotEmpty("metrics_url_path"),
        NotEmpty("logs_url_path"),
    ]),
    ("otelcol/receiver/solace.Authentication", &[exactly_one!("sasl_plain", "sasl_xauth2", "sasl_external")]),
    ("otelcol/receiver/syslog.Arguments", &[
        AtLeastOne(&["tcp", "udp"]),
        OneOf("on_error", &["send", "send_quiet", "drop", "drop_quiet"]),
    ]),
    ("otelcol/receiver/syslog.TCP", &[
        AtLeastOne(&["listen_address"]),
        Shaped("listen_address", HostAndPort),
        When(Set("max_log_size"), &[at_least("max_log_size", "64KiB")]),
    ]),
    ("otelcol/receiver/syslog.UDP", &[AtLeastOne(&["listen_address"]), Shaped("listen_address", HostAndPort)]),
    ("otelcol/receiver/tcplog.Arguments", &[Shaped("listen_address", HostAndPort), at_least("max_log_size", "64KiB")]),
    ("otelcol/receiver/vcenter.Arguments", &[Shaped("endpoint", HttpUrl)]),
    ("otelcol/receiver/zipkin.Arguments", &[ENDPOINT]),
    ("otelcol/storage/file.Arguments", &[When(Set("create_directory"), &[Shaped("directory_permissions", OctalMode)])]),
];
