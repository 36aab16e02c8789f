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
    ("mimir/alerts/kubernetes.AlertmanagerConfigMatcher", &[
        OneOf("strategy", &["OnNamespace", "None", "OnNamespaceExceptForAlertmanagerNamespace"]),
        When(Is("strategy", &["OnNamespaceExceptForAlertmanagerNamespace"]), &[AtLeastOne(&["alertmanager_namespace"])]),
    ]),
    ("mimir/rules/kubernetes.Arguments", &[
        positive("sync_interval"),
        NotEmpty("mimir_namespace_prefix"),
        NotEmpty("mimir_namespace_separator"),
        Shaped("address", Url),
        Shaped("prometheus_http_prefix", Url),
    ]),
    ("mimir/rules/kubernetes.Matcher", &[MATCH_TYPE, exactly_one!("value", "value_from_label")]),

    ("prometheus/enrich.Arguments", &[
        AtLeastOne(&["target_to_metric_match", "target_match_label"]),
        Deprecated("target_match_label", "use `target_to_metric_match`"),
        Deprecated("metrics_match_label", "use `target_to_metric_match`"),
    ]),
    ("prometheus/exporter/apache.Arguments", &[text("scrape_uri", form::request_url)]),
    ("prometheus/exporter/azure.Arguments", &[
        NotEmpty("subscriptions"),
        NotEmpty("resource_type"),
        NotEmpty("metrics"),
        AtMostOne(&["regions", "resource_graph_query_filter"]),
        OneOfInAnyCase("metric_aggregations", &["minimum", "maximum", "average", "total", "count"]),
        text("timespan", form::iso_duration),
        text("interval", form::iso_duration),
    ]),
    ("prometheus/exporter/blackbox.Arguments", &[PROBES, AtLeastOne(&["config", "config_file"])]),
    ("prometheus/exporter/blackbox.BlackboxTarget", &[NotEmpty("name"), NotEmpty("address")]),
    ("prometheus/exporter/consul.Arguments", &[
        NotEmpty("server"),
        text("server", form::server),
        When(Set("cert_file"), &[AtLeastOne(&["key_file"])]),
        When(Set("key_file"), &[AtLeastOne(&["cert_file"])]),
    ]),
    ("prometheus/exporter/databricks.Arguments", &[
        NotEmpty("server_hostname"),
        NotEmpty("warehouse_http_path"),
        NotEmpty("client_id"),
        NotEmpty("client_secret"),
    ]),
    ("prometheus/exporter/elasticsearch.Arguments", &[NotEmpty("address"), Shaped("address", Url)]),
    ("prometheus/exporter/gcp.Arguments", &[
        NotEmpty("project_ids"),
        NotEmpty("metrics_prefixes"),
        text("extra_filters", form::prefixed_filter),
    ]),
    ("prometheus/exporter/kafka.Arguments", &[
        Deprecated("prune_interval_seconds", "use `metadata_refresh_interval`"),
        AtLeastOne(&["kafka_uris"]),
        When(Set("use_sasl"), &[AtLeastOne(&["sasl_username"]), AtLeastOne(&["sasl_password"])]),
        When(Set("use_zookeeper_lag"), &[AtLeastOne(&["zookeeper_uris"])]),
        text("kafka_version", form::kafka_version),
        text("kafka_uris", form::not_empty),
        text("metadata_refresh_interval", form::go_duration),
    ]),
    ("prometheus/exporter/mongodb.Arguments", &[Shaped("mongodb_uri", Url)]),
    ("prometheus/exporter/mssql.Arguments", &[
        at_least("max_open_connections", "1"),
        at_least("max_idle_connections", "1"),
        positive("timeout"),
        not_negative("max_connection_lifetime"),
        text("connection_string", form::sql_server_url),
    ]),
    ("prometheus/exporter/mysql.Arguments", &[text("data_source_name", form::mysql_dsn)]),
    ("prometheus/exporter/oracledb.Arguments", &[
        exactly_one!("database", "connection_string"),
        UniqueIn("database", "name"),
        Deprecated("connection_string", "use a `database` block"),
    ]),
    ("prometheus/exporter/oracledb.DatabaseTarget", &[
        text("name", form::not_blank),
        NotEmpty("connection_string"),
        text("connection_string", form::url_of_driver),
    ]),
    ("prometheus/exporter/postgres.Arguments", &[
        When(Set("disable_default_metrics"), &[
        AtLeastOne(&["custom_queries_config_path"]),
        Forbidden(&["enabled_collectors"]),
            ]),
        OneOf("enabled_collectors", lists::POSTGRES_COLLECTORS),
        Shaped("data_source_names", Sole(form::postgres_url)),
    ]),
    ("prometheus/exporter/redis.Arguments", &[
        AtMostOne(&["script_path", "script_paths"]),
        NotEmpty("redis_addr"),
        AtMostOne(&["redis_password_file", "redis_password_map_file"]),
        When(Set("tls_client_key_file"), &[AtLeastOne(&["tls_client_cert_file"])]),
        When(Set("tls_client_cert_file"), &[AtLeastOne(&["tls_client_key_file"])]),
    ]),
    ("prometheus/exporter/snmp.Arguments", &[PROBES, OneOf("config_merge_strategy", &["replace", "merge"])]),
    ("prometheus/exporter/snmp.SNMPTarget", &[NotEmpty("address")]),
    ("prometheus/exporter/snowflake.Arguments", &[
        NotEmpty("account_name"),
        NotEmpty("username"),
        NotEmpty("role"),
        NotEmpty("warehouse"),
        AtLeastOne(&["password", "private_key_path"]),
    ]),
    ("prometheus/exporter/squid.Arguments", &[Shaped("address", HostAndPort), NotEmpty("address")]),
    ("prometheus/exporter/static.Arguments", &[text("text", form::exposition)]),
    ("prometheus/exporter/statsd.Arguments", &[
        Shaped("listen_udp", HostAndPort), Shaped("listen_tcp", HostAndPort),
        AtLeastOne(&["listen_udp", "listen_tcp", "listen_unixgram"]),
        When(Set("cache_size"), &[OneOf("cache_type", &["lru", "random"])]),
    ]),
    ("prometheus/exporter/unix.IPVSConfig", &[
        OneOf("backend_labels", &["", "local_address", "local_port", "remote_address", "remote_port", "proto", "local_mark"]),
    ]),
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
    ("prometheus/remotewrite.Arguments", &[Distinct("endpoint")]),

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
    ("prometheus/remotewrite.MetadataOptions", &[When(Set("send"), &[positive("send_interval")])]),
    ("prometheus/remotewrite.OAuthConfig", &[CLIENT_ID, NotEmpty("client_secret"), NotEmpty("tenant_id")]),
    ("prometheus/remotewrite.SigV4Config", &[
        When(Set("access_key"), &[AtLeastOne(&["secret_key"])]),
        When(Set("secret_key"), &[AtLeastOne(&["access_key"])]),
        When(Set("external_id"), &[AtLeastOne(&["role_arn"])]),
    ]),
    ("prometheus/remotewrite.WALOptions", &[
        NotZero("truncate_frequency"),
        Doubt(&[not_negative("truncate_frequency")]),
        Compare("min_keepalive_time", Below, Field("max_keepalive_time")),
    ]),
    ("prometheus/remotewrite.WorkloadIdentityConfig", &[CLIENT_ID, Shaped("tenant_id", Uuid)]),

    ("prometheus/scrape.Arguments", &[
        OneOf("scrape_protocols", PROTOCOLS),
        Shaped("scrape_protocols", NoRepeats),
        When(Set("scrape_native_histograms"), &[Shaped("scrape_protocols", List(form::protocols_with_protobuf))]),
        When(Set("enable_protobuf_negotiation"), &[Shaped("scrape_protocols", List(form::default_protocols))]),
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
