//! Prometheus's and Mimir's components. A scrape's time-out has a rule of its own.

use super::Table;
use super::check::words::*;
use super::loki::MATCH_TYPE;

const PROTOCOLS: &[&str] = &[
    "PrometheusProto",
    "OpenMetricsText1.0.0",
    "OpenMetricsText0.0.1",
    "PrometheusText1.0.0",
    "PrometheusText0.0.4",
];
const WRITE_V2: &str = "io.prometheus.write.v2.Request";
const MESSAGES: &[&str] = &["prometheus.WriteRequest", WRITE_V2];
const CLOUD_AUTH: Check =
    Forbidden(&["basic_auth", "authorization", "oauth2", "bearer_token", "bearer_token_file"]);
const PROBES: Check = All(&[
    AtMostOne(&["config", "config_file"]),
    AtMostOne(&["target", "targets"]),
    Shaped("targets", NamedTargets),
]);
const CLIENT_ID: Check = Shaped("client_id", Uuid);

#[rustfmt::skip]
pub(super) const TABLE: Table = &[
    ("mimir/rules/kubernetes.Arguments", &[
        positive("sync_interval"),
        NotEmpty("mimir_namespace_prefix"),
        NotEmpty("mimir_namespace_separator"),
    ]),
    ("mimir/rules/kubernetes.Matcher", &[MATCH_TYPE, exactly_one!("value", "value_from_label")]),

    ("prometheus/enrich.Arguments", &[
        AtLeastOne(&["target_to_metric_match", "target_match_label"]),
        Deprecated("target_match_label", "use `target_to_metric_match`"),
        Deprecated("metrics_match_label", "use `target_to_metric_match`"),
    ]),
    ("prometheus/exporter/blackbox.Arguments", &[PROBES, AtLeastOne(&["config", "config_file"])]),
    ("prometheus/exporter/kafka.Arguments", &[Deprecated("prune_interval_seconds", "use `metadata_refresh_interval`")]),
    ("prometheus/exporter/mssql.Arguments", &[
        at_least("max_open_connections", "1"),
        at_least("max_idle_connections", "1"),
        positive("timeout"),
        not_negative("max_connection_lifetime"),
    ]),
    ("prometheus/exporter/mysql.Arguments", &[Shaped("data_source_name", MysqlDsn)]),
    ("prometheus/exporter/oracledb.Arguments", &[
        exactly_one!("database", "connection_string"),
        UniqueIn("database", "name"),
        Deprecated("connection_string", "use a `database` block"),
    ]),
    ("prometheus/exporter/postgres.Arguments", &[When(Set("disable_default_metrics"), &[
        AtLeastOne(&["custom_queries_config_path"]),
        Forbidden(&["enabled_collectors"]),
    ])]),
    ("prometheus/exporter/redis.Arguments", &[AtMostOne(&["script_path", "script_paths"])]),
    ("prometheus/exporter/snmp.Arguments", &[PROBES, OneOf("config_merge_strategy", &["replace", "merge"])]),
    ("prometheus/exporter/squid.Arguments", &[Shaped("address", HostAndPort)]),
    ("prometheus/exporter/statsd.Arguments", &[Shaped("listen_udp", HostAndPort), Shaped("listen_tcp", HostAndPort)]),
    ("prometheus/exporter/windows.Arguments", &[Deprecated("text_file", "use the `textfile` block")]),

    ("prometheus/operator.Arguments", &[OneOf("kubernetes_role", &["endpoints", "endpointslice"])]),
    ("prometheus/operator.ScrapeOptions", &[
        Experimental(Set("enable_type_and_unit_labels")),
        Experimental(Set("start_timestamp_zero_ingestion")),
    ]),
    ("prometheus/receive_http.Arguments", &[
        NotEmpty("accepted_remote_write_protobuf_messages"),
        OneOf("accepted_remote_write_protobuf_messages", MESSAGES),
        Experimental(Is("accepted_remote_write_protobuf_messages", &[WRITE_V2])),
        Experimental(Set("append_metadata")),
        Experimental(Set("enable_type_and_unit_labels")),
    ]),
    ("prometheus/relabel.Arguments", &[
        not_negative("max_cache_size"),
        When(Unset("cache_ttl"), &[positive("max_cache_size")]),
        When(Set("cache_ttl"), &[at_least("cache_ttl", "1m"), at_most("max_cache_size", "0")]),
    ]),

    ("prometheus/remotewrite.AzureADConfig", &[
        OneOf("cloud", &["AzurePublic", "AzureChina", "AzureGovernment"]),
        exactly_one!("managed_identity", "workload_identity", "oauth", "sdk"),
    ]),
    ("prometheus/remotewrite.EndpointOptions", &[
        Shaped("url", Url),
        AtMostOne(&["sigv4", "azuread", "google_iam"]),
        When(Set("sigv4"), &[CLOUD_AUTH]),
        When(Set("azuread"), &[CLOUD_AUTH]),
        When(Set("google_iam"), &[CLOUD_AUTH]),
        OneOf("protobuf_message", MESSAGES),
        Experimental(Is("protobuf_message", &[WRITE_V2])),
    ]),
    ("prometheus/remotewrite.ManagedIdentityConfig", &[CLIENT_ID]),
    ("prometheus/remotewrite.OAuthConfig", &[CLIENT_ID, NotEmpty("client_secret"), NotEmpty("tenant_id")]),
    ("prometheus/remotewrite.SigV4Config", &[
        When(Set("access_key"), &[AtLeastOne(&["secret_key"])]),
        When(Set("secret_key"), &[AtLeastOne(&["access_key"])]),
        When(Set("external_id"), &[AtLeastOne(&["role_arn"])]),
    ]),
    ("prometheus/remotewrite.WALOptions", &[
        positive("truncate_frequency"),
        Compare("min_keepalive_time", Below, Field("max_keepalive_time")),
    ]),
    ("prometheus/remotewrite.WorkloadIdentityConfig", &[CLIENT_ID, Shaped("tenant_id", Uuid)]),

    ("prometheus/scrape.Arguments", &[
        OneOf("scrape_protocols", PROTOCOLS),
        Shaped("scrape_protocols", NoRepeats),
        When(Set("scrape_fallback_protocol"), &[OneOf("scrape_fallback_protocol", PROTOCOLS)]),
        OneOf("metric_name_validation_scheme", &["utf8", "legacy"]),
        OneOf("metric_name_escaping_scheme", &["", "allow-utf-8", "underscores", "dots", "values"]),
        When(Is("metric_name_escaping_scheme", &["allow-utf-8"]), &[OneOf("metric_name_validation_scheme", &["utf8"])]),
        Doubt(&[OneOfInAnyCase("scheme", &["http", "https"])]),
        Experimental(Set("honor_metadata")),
        Experimental(Set("enable_type_and_unit_labels")),
        Experimental(Set("start_timestamp_zero_ingestion")),
        Deprecated("enable_protobuf_negotiation", "use `scrape_protocols`, with \"PrometheusProto\" first"),
    ]),
];
