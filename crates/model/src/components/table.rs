//! One row for each component and config block, in the order of their names.
//!
//! The rows come from the source of Alloy 1.19.2 and of the modules that it is built with.
//! `tests.rs` holds them against the generated catalogue.

use super::Measure::{self, *};
use super::Privilege::*;
use super::Quality::*;
use super::System::*;
use super::{Api, Argument, ComponentFacts, Filter, ListenArgument, Meaning, Metric, Usage, When};
use crate::AlloyVersion;
use crate::flow::{Protocol, Role, Signals};

pub(super) static COMPONENTS: &[ComponentFacts] = &[
    plain("argument"),
    source("beyla.ebpf", OTEL).only_on(&[Linux]).needs(EBPF).arguments(&[
        file("kubeconfig_path").within("kubernetes"), file("path").within("ipinfo"),
        file("asn_path").within("maxmind"), file("country_path").within("maxmind"),
        kernel("bpf_fs_path").within("ebpf"), server("meta_cache_address").within("kubernetes"),
        server("exporter_otlp_endpoint").within("injector"), other("exe_path").anywhere(),
        other("override_hostname").within("instance_id"), other("excluded_linux_system_paths").within("discovery"),
        other("obfuscation_json_paths").within("match"),
    ]),
    source("database_observability.mysql", LOGS).arguments(&[server("data_source_name").anywhere()]),
    source("database_observability.postgres", LOGS).arguments(&[
        server("data_source_name"), server("data_source_names").within("prometheus_exporter"),
        file("custom_queries_config_path").within("prometheus_exporter"),
    ]),
    source("database_observability.sql_server", LOGS).arguments(&[server("data_source_name")]),
    targets("discovery.aws").arguments(&[server("endpoint")]).metrics(REFRESH),
    targets("discovery.azure").metrics(REFRESH),
    targets("discovery.consul").arguments(&[server("server")]),
    targets("discovery.consulagent").arguments(&[server("server")])
        .metrics(&[fault("discovery_consulagent_rpc_failures", "calls to Consul failed")]),
    targets("discovery.digitalocean").metrics(REFRESH),
    targets("discovery.dns").with(&[OnlyReads]).metrics(REFRESH),
    targets("discovery.docker").with(&[OnlyReads]).arguments(&[socket("host"), other("host_networking_host")]).metrics(REFRESH),
    targets("discovery.dockerswarm").arguments(&[socket("host")]).metrics(REFRESH),
    targets("discovery.ec2").arguments(&[server("endpoint")]).metrics(REFRESH),
    targets("discovery.eureka").arguments(&[server("server")]).metrics(REFRESH),
    targets("discovery.file").with(&[AnyLabels, OnlyReads]).arguments(&[watched("files")])
        .metrics(&[fault("prometheus_sd_file_read_errors", "reads of a file of targets failed")]),
    targets("discovery.gce").metrics(REFRESH),
    targets("discovery.hetzner").metrics(REFRESH),
    targets("discovery.http").with(&[AnyLabels, OnlyReads]).arguments(&[server("url")]).metrics(REFRESH),
    targets("discovery.ionos").metrics(REFRESH),
    targets("discovery.kubelet").arguments(&[server("url")]),
    targets("discovery.kubernetes"),
    targets("discovery.kuma").arguments(&[server("server")]),
    targets("discovery.lightsail").arguments(&[server("endpoint")]).metrics(REFRESH),
    targets("discovery.linode").metrics(REFRESH),
    targets("discovery.marathon").arguments(&[server("servers"), file("auth_token_file")]).metrics(REFRESH),
    targets("discovery.nerve").arguments(&[server("servers"), other("paths")]),
    targets("discovery.nomad").arguments(&[server("server")]).metrics(REFRESH),
    targets("discovery.openstack").arguments(&[server("identity_endpoint")]).metrics(REFRESH),
    targets("discovery.ovhcloud").arguments(&[server("endpoint")]).metrics(REFRESH),
    targets("discovery.process").with(&[AnyLabels, OnlyReads]).only_on(&[Linux]).needs(PROCESSES),
    targets("discovery.puppetdb").arguments(&[server("url")]).metrics(REFRESH),
    targets("discovery.relabel"),
    targets("discovery.scaleway").arguments(&[server("api_url"), file("secret_key_file")]).metrics(REFRESH),
    targets("discovery.serverset").arguments(&[server("servers"), other("paths")]),
    targets("discovery.triton").arguments(&[server("endpoint")]).metrics(REFRESH),
    targets("discovery.uyuni").arguments(&[server("server")]).metrics(REFRESH),
    plain("export"),
    source("faro.receiver", LOGS.and(TRACES)).listens(&[http_server("server", "127.0.0.1:12347")])
        .arguments(&[directory("path", Usage::Watched).within("location")])
        .metrics(&[fault("faro_receiver_exporter_errors", "payloads could not be passed on")]),
    plain("foreach"),
    plain("http").arguments(&[other("paths").within("filter")]),
    plain("import.file").arguments(&[file("filename")]),
    plain("import.git").arguments(&[server("repository"), other("path")]),
    plain("import.http").arguments(&[server("url")]),
    plain("import.string"),
    plain("labelstore"),
    plain("livedebugging"),
    plain("local.file").with(&[FetchesAtLoad]).arguments(&[followed("filename")]),
    targets("local.file_match").with(&[OnlyReads]),
    source("logging", LOGS).with(&[SelfTelemetry]),
    sink("loki.echo", LOGS).with(&[OnlyPrints]),
    pass("loki.enrich", LOGS),
    pass("loki.process", LOGS).arguments(&[file("db").within("stage.geoip")]),
    pass("loki.relabel", LOGS),
    plain("loki.rules.kubernetes").arguments(&[server("address")])
        .metrics(&[fault("loki_rules_events_failed", "changes of rules failed")]),
    pass("loki.secretfilter", LOGS).arguments(&[file("gitleaks_config")])
        .metrics(&[fault("loki_secretfilter_lines_timed_out", "lines took too long to search")]),
    source("loki.source.api", LOGS).with(&[AnyLabels]).listens(HTTP_AND_GRPC).metrics(&[metric("loki_source_api_entries_written", Passed)]),
    source("loki.source.awsfirehose", LOGS).with(&[AnyLabels]).listens(HTTP_AND_GRPC).metrics(&[
        metric("loki_source_awsfirehose_entries_written", Passed),
        fault("loki_source_awsfirehose_request_errors", "requests could not be read"),
        fault("loki_source_awsfirehose_record_errors", "records could not be read"),
    ]),
    source("loki.source.azure_event_hubs", LOGS).arguments(&[server("connection_string").within("authentication")]),
    source("loki.source.cloudflare", LOGS).metrics(&[metric("loki_source_cloudflare_target_entries", Passed)]),
    source("loki.source.docker", LOGS).with(&[UnwrappedLines]).arguments(&[socket("host")]).metrics(&[
        metric("loki_source_docker_target_entries", Passed), fault("loki_source_docker_target_parsing_errors", UNPARSED),
    ]),
    source("loki.source.file", LOGS).sets(&["filename"]).with(&[TailsFiles]).arguments(&[other("legacy_positions_file")]).metrics(&[
        metric("loki_source_file_read_lines", Passed), metric("loki_source_file_files_active", Active),
    ]),
    source("loki.source.gcplog", LOGS).listens(HTTP_AND_GRPC).under("push").metrics(&[
        metric("loki_source_gcplog_pull_entries", Passed), fault("loki_source_gcplog_pull_parsing_errors", UNPARSED),
        metric("loki_source_gcplog_push_entries", Passed), fault("loki_source_gcplog_push_parsing_errors", UNPARSED),
    ]),
    source("loki.source.gelf", LOGS).listens(&[udp("", "listen_address", "0.0.0.0:12201")]).metrics(&[
        metric("loki_source_gelf_target_entries", Passed), fault("loki_source_gelf_target_parsing_errors", UNPARSED),
    ]),
    source("loki.source.heroku", LOGS).listens(HTTP_AND_GRPC).metrics(&[
        metric("loki_source_heroku_drain_entries", Passed), fault("loki_source_heroku_drain_parsing_errors", UNPARSED),
    ]),
    source("loki.source.journal", LOGS).sets(&["job"]).overwrites("job", release(1, 19, 0), release(1, 19, 2))
        .only_on(&[Linux]).with(&[UnwrappedLines, ReadsJournal])
        .arguments(&[directory("path", Usage::Watched), other("file").within("legacy_position")])
        .metrics(&[
            metric("loki_source_journal_target_lines", Passed),
            // `empty_labels` counts the entries that a relabel rule drops on purpose.
            fault("loki_source_journal_target_parsing_errors", UNPARSED).filtered(Filter::Except("error", "empty_labels")),
        ]),
    source("loki.source.kafka", LOGS).arguments(&[server("brokers")]),
    source("loki.source.kubernetes", LOGS).sets(&["job", "instance"]).with(&[UnwrappedLines]),
    source("loki.source.kubernetes_events", LOGS).sets(&["job", "instance", "namespace"]),
    source("loki.source.podlogs", LOGS).with(&[UnwrappedLines, AnyLabels]),
    source("loki.source.syslog", LOGS).listens(&[tcp("listener", "address", "")]).metrics(&[
        metric("loki_source_syslog_entries", Passed), fault("loki_source_syslog_parsing_errors", UNPARSED),
        fault("loki_source_syslog_empty_messages", "messages were empty"),
    ]),
    source("loki.source.windowsevent", LOGS).sets(&["channel", "computer"])
        .only_on(&[Windows]).arguments(&[written("bookmark_path"), other("legacy_bookmark_path")]),
    sink("loki.write", LOGS).arguments(&[sends("url", Api::Loki).within("endpoint")]).by_endpoint("host").metrics(&[
        metric("loki_write_sent_entries", Passed),
        metric("loki_write_dropped_entries", Failed),
        metric("loki_write_batch_retries", Retried),
        // It has no gauge of its queue, but a batch that has begun and not ended shows. The bytes
        // that have ended are counted compressed at first, and uncompressed from 1.20.1.
        metric("loki_write_request_size_bytes_sum", BytesBegun).until(release(1, 20, 1)),
        metric("loki_write_batch_size_bytes_sum", BytesBegun).since(release(1, 20, 1)),
        metric("loki_write_sent_bytes", BytesEnded),
        metric("loki_write_dropped_bytes", BytesEnded).filtered(Filter::Only("reason", &["ingester_error", "rate_limited"])),
        metric("loki_write_request_duration_seconds_count", Requests { status_label: "status_code" }),
        fault("loki_write_wal_watcher_record_decode_failures", UNREADABLE_WAL),
    ]),
    plain("mimir.alerts.kubernetes").arguments(&[server("address"), other("global_config")])
        .metrics(&[fault("mimir_alerts_events_failed", "changes of alerts failed")]),
    plain("mimir.rules.kubernetes").arguments(&[server("address")])
        .metrics(&[fault("mimir_rules_events_failed", "changes of rules failed")]),
    plain("otelcol.auth.basic").arguments(&[file("file").within("htpasswd"), file("username_file").within("client_auth")]),
    plain("otelcol.auth.bearer"),
    plain("otelcol.auth.google"),
    plain("otelcol.auth.headers"),
    plain("otelcol.auth.oauth2").arguments(&[file("client_id_file"), file("client_certificate_key_file")]),
    plain("otelcol.auth.sigv4"),
    convert("otelcol.connector.count", OTEL, METRICS),
    convert("otelcol.connector.host_info", TRACES, METRICS),
    convert("otelcol.connector.servicegraph", TRACES, METRICS),
    convert("otelcol.connector.signaltometrics", OTEL, METRICS),
    convert("otelcol.connector.spanlogs", TRACES, LOGS),
    convert("otelcol.connector.spanmetrics", TRACES, METRICS),
    exporter("otelcol.exporter.awss3", OTEL).arguments(&[sends("endpoint", Api::Other).within("s3_uploader")]),
    exporter("otelcol.exporter.datadog", OTEL).arguments(&[
        sends("endpoint", Api::Other).within("traces"), sends("endpoint", Api::Other).within("metrics"),
        sends("endpoint", Api::Other).within("logs"), other("hostname"),
    ]),
    exporter("otelcol.exporter.debug", OTEL).with(&[OnlyPrints]).arguments(&[other("output_paths")]),
    exporter("otelcol.exporter.faro", LOGS.and(TRACES)).arguments(&[sends("endpoint", Api::Other).within("client")]),
    exporter("otelcol.exporter.file", OTEL).arguments(&[written("path")]),
    exporter("otelcol.exporter.googlecloud", OTEL).arguments(&[
        sends("endpoint", Api::Other).within("metric"), sends("endpoint", Api::Other).within("trace"),
        sends("endpoint", Api::Other).within("log"), directory("directory", Usage::Written).within("experimental_wal"),
    ]),
    exporter("otelcol.exporter.googlecloudpubsub", OTEL).arguments(&[sends("endpoint", Api::Other)]),
    exporter("otelcol.exporter.kafka", OTEL).arguments(&[sends("brokers", Api::Other)]),
    // Its `routing_key` can narrow these signals.
    exporter("otelcol.exporter.loadbalancing", OTEL).arguments(&[
        sends("hostnames", Api::Other).within("static"), sends("hostname", Api::Other).within("dns"),
    ]),
    pass("otelcol.exporter.loki", LOGS).metrics(&[fault("otelcol_exporter_loki_entries_failed", "records could not be converted")]),
    exporter("otelcol.exporter.otlp", OTEL).arguments(&[sends("endpoint", Api::OtlpGrpc).within("client")]),
    exporter("otelcol.exporter.otlphttp", OTEL).arguments(&[
        sends("endpoint", Api::OtlpHttp).within("client"), sends("traces_endpoint", Api::OtlpHttp),
        sends("metrics_endpoint", Api::OtlpHttp), sends("logs_endpoint", Api::OtlpHttp),
    ]),
    pass("otelcol.exporter.prometheus", METRICS),
    exporter("otelcol.exporter.splunkhec", OTEL).arguments(&[
        sends("endpoint", Api::Other).within("client"), other("health_path").within("splunk"),
        other("host").within("otel_attrs_to_hec_metadata"),
    ]),
    exporter("otelcol.exporter.syslog", LOGS).arguments(&[sends("endpoint", Api::Other)]),
    plain("otelcol.extension.jaeger_remote_sampling")
        .listens(&[tcp("grpc", "endpoint", "0.0.0.0:14250"), tcp("http", "endpoint", "0.0.0.0:5778")])
        // Its `file` may be a URL too.
        .arguments(&[server("endpoint").within("remote"), server("file").within("source")]),
    pass("otelcol.processor.attributes", OTEL),
    pass("otelcol.processor.batch", OTEL),
    pass("otelcol.processor.cumulativetodelta", METRICS),
    pass("otelcol.processor.deltatocumulative", METRICS),
    pass("otelcol.processor.discovery", TRACES),
    pass("otelcol.processor.filter", OTEL),
    pass("otelcol.processor.groupbyattrs", OTEL),
    pass("otelcol.processor.interval", METRICS),
    pass("otelcol.processor.k8sattributes", OTEL),
    pass("otelcol.processor.memory_limiter", OTEL)
        .metrics(&[fault("otelcol_processor_memory_limiter_refused_{items}", "items were refused for lack of memory")]),
    pass("otelcol.processor.metric_start_time", METRICS),
    pass("otelcol.processor.probabilistic_sampler", LOGS.and(TRACES)),
    pass("otelcol.processor.redaction", OTEL),
    pass("otelcol.processor.resourcedetection", OTEL).arguments(&[server("address").anywhere()]),
    pass("otelcol.processor.span", TRACES),
    pass("otelcol.processor.tail_sampling", TRACES).metrics(&[
        fault("otelcol_processor_tail_sampling_sampling_trace_dropped_too_early", "traces were dropped before a decision"),
        fault("otelcol_processor_tail_sampling_sampling_policy_evaluation_error", "evaluations of a policy failed"),
        fault("otelcol_processor_tail_sampling_traces_dropped_too_large", "traces were too large"),
    ]),
    pass("otelcol.processor.transform", OTEL),
    receiver("otelcol.receiver.awscloudwatch", LOGS.and(METRICS)).with(&[PositionInMemory]).arguments(&[server("imds_endpoint")]),
    receiver("otelcol.receiver.awsecscontainermetrics", METRICS),
    receiver("otelcol.receiver.awss3", OTEL).arguments(&[server("endpoint").anywhere(), server("queue_url").within("sqs")]),
    receiver("otelcol.receiver.cloudflare", LOGS).listens(&[tcp("", "endpoint", "")]),
    receiver("otelcol.receiver.datadog", OTEL).listens(&[tcp("", "endpoint", "localhost:8126")]),
    receiver("otelcol.receiver.faro", LOGS.and(TRACES)).listens(&[tcp("", "endpoint", "localhost:8080")]),
    receiver("otelcol.receiver.file_stats", METRICS).arguments(&[watched("include")]),
    receiver("otelcol.receiver.filelog", LOGS).with(&[PositionInMemory, TailsFiles]).arguments(&[watched("include")]),
    receiver("otelcol.receiver.fluentforward", LOGS).listens(&[tcp("", "endpoint", "")]),
    receiver("otelcol.receiver.googlecloudpubsub", OTEL).arguments(&[server("endpoint")]),
    receiver("otelcol.receiver.influxdb", METRICS).listens(&[tcp("", "endpoint", "localhost:8086")]),
    receiver("otelcol.receiver.jaeger", TRACES).under("protocols").listens(&[
        tcp("grpc", "endpoint", "0.0.0.0:14250"), tcp("thrift_http", "endpoint", "0.0.0.0:14268"),
        udp("thrift_compact", "endpoint", "0.0.0.0:6831"), udp("thrift_binary", "endpoint", "0.0.0.0:6832"),
    ]),
    receiver("otelcol.receiver.kafka", OTEL).arguments(&[server("brokers")]),
    pass("otelcol.receiver.loki", LOGS),
    receiver("otelcol.receiver.nginx", METRICS).arguments(&[server("endpoint")]),
    receiver("otelcol.receiver.otlp", OTEL)
        .listens(&[tcp("grpc", "endpoint", "0.0.0.0:4317"), tcp("http", "endpoint", "0.0.0.0:4318")])
        .arguments(&[other("traces_url_path").within("http"), other("metrics_url_path").within("http"), other("logs_url_path").within("http")]),
    pass("otelcol.receiver.prometheus", METRICS),
    receiver("otelcol.receiver.solace", TRACES).arguments(&[server("broker")]),
    receiver("otelcol.receiver.splunkhec", LOGS.and(METRICS)).listens(&[tcp("", "endpoint", "localhost:8088")])
        .arguments(&[other("raw_path"), other("health_path"), other("host").within("hec_metadata_to_otel_attrs")]),
    receiver("otelcol.receiver.syslog", LOGS).listens(&[tcp("tcp", "listen_address", ""), udp("udp", "listen_address", "")]),
    receiver("otelcol.receiver.tcplog", LOGS).listens(&[tcp("", "listen_address", "")]),
    receiver("otelcol.receiver.vcenter", METRICS).arguments(&[server("endpoint")]),
    receiver("otelcol.receiver.zipkin", TRACES).listens(&[tcp("", "endpoint", "0.0.0.0:9411")]),
    plain("otelcol.storage.file").with(&[Storage]).arguments(&[directory("directory", Usage::Written).anywhere()]),
    sink("prometheus.echo", METRICS).with(&[OnlyPrints]),
    pass("prometheus.enrich", METRICS),
    targets("prometheus.exporter.apache").with(&[OnlyReads]).up("apache_up").arguments(&[server("scrape_uri")]),
    targets("prometheus.exporter.azure"),
    targets("prometheus.exporter.blackbox").with(&[OnlyReads, Prober]).up("probe_success").needs(&[(RawSockets, When::Prober("icmp"))])
        .arguments(&[file("config_file"), server("address").within("target")]),
    targets("prometheus.exporter.cadvisor").with(&[OnlyReads]).only_on(&[Linux])
        .needs(&[(Processes, When::Always), (PerfEvents, When::Set("perf_events_config"))])
        .arguments(&[file("perf_events_config"), server("containerd_host"), socket("docker_host")]),
    targets("prometheus.exporter.catchpoint").up("catchpoint_up").arguments(&[other("webhook_path")]),
    targets("prometheus.exporter.cloudwatch"),
    targets("prometheus.exporter.consul").with(&[OnlyReads]).up("consul_up").arguments(&[server("server")]),
    targets("prometheus.exporter.databricks").up("databricks_exporter_up").arguments(&[server("server_hostname"), other("warehouse_http_path")]),
    targets("prometheus.exporter.dnsmasq").with(&[OnlyReads]).arguments(&[server("address"), watched("leases_file")]),
    targets("prometheus.exporter.elasticsearch").with(&[OnlyReads]).up("elasticsearch_node_stats_up").arguments(&[server("address")]),
    targets("prometheus.exporter.gcp"),
    targets("prometheus.exporter.github").arguments(&[server("api_url"), file("api_token_file"), file("github_app_key_path")]),
    targets("prometheus.exporter.kafka").with(&[OnlyReads]).arguments(&[
        server("kafka_uris"), server("zookeeper_uris"), file("gssapi_kerberos_config_path"), file("gssapi_key_tab_path"),
    ]),
    targets("prometheus.exporter.memcached").with(&[OnlyReads]).up("memcached_up").arguments(&[server("address")]),
    targets("prometheus.exporter.mongodb").with(&[OnlyReads]).up("mongodb_up").arguments(&[server("mongodb_uri")]),
    targets("prometheus.exporter.mssql").with(&[OnlyReads]).up("up").arguments(&[server("connection_string"), other("query_config")]),
    targets("prometheus.exporter.mysql").with(&[OnlyReads]).up("mysql_up").arguments(&[server("data_source_name")]),
    targets("prometheus.exporter.oracledb").with(&[OnlyReads]).up("oracledb_up").arguments(&[server("connection_string").anywhere()]),
    targets("prometheus.exporter.postgres").with(&[OnlyReads]).up("pg_up").arguments(&[server("data_source_names"), file("custom_queries_config_path")]),
    targets("prometheus.exporter.process").with(&[OnlyReads]).only_on(&[Linux]).needs(PROCESSES).arguments(&[kernel("procfs_path")]),
    targets("prometheus.exporter.redis").with(&[OnlyReads]).up("redis_up").arguments(&[
        server("redis_addr"), file("redis_password_file"), file("redis_password_map_file"), file("script_path"), file("script_paths"),
        file("tls_client_key_file"), file("tls_client_cert_file"), file("tls_ca_cert_file"),
    ]),
    targets("prometheus.exporter.self").with(&[OnlyReads]),
    targets("prometheus.exporter.snmp").with(&[OnlyReads, Prober]).arguments(&[file("config_file"), server("address").within("target")]),
    targets("prometheus.exporter.snowflake").up("snowflake_up").arguments(&[file("private_key_path")]),
    targets("prometheus.exporter.squid").with(&[OnlyReads]).up("squid_up").arguments(&[server("address")]),
    targets("prometheus.exporter.static").with(&[OnlyReads]),
    targets("prometheus.exporter.statsd").listens(&[tcp("", "listen_tcp", ":9125"), udp("", "listen_udp", ":9125")])
        .arguments(&[file("mapping_config_path"), written("listen_unixgram"), server("relay_addr")]),
    targets("prometheus.exporter.unix").with(&[OnlyReads]).only_on(&[Linux, MacOs]).needs(&[(PerfEvents, When::Collector("perf"))]).arguments(&[
        kernel("procfs_path"), kernel("sysfs_path"), kernel("rootfs_path"), kernel("udev_data_path"),
        directory("directory", Usage::Watched).within("textfile"), directory("service_dir", Usage::Watched).within("runit"),
        server("server").within("ntp"), server("url").within("supervisord"),
    ]),
    targets("prometheus.exporter.windows").with(&[OnlyReads]).only_on(&[Windows]).arguments(&[
        directory("text_file_directory", Usage::Watched).anywhere(), directory("directories", Usage::Watched).anywhere(),
    ]),
    source("prometheus.operator.podmonitors", METRICS),
    source("prometheus.operator.probes", METRICS),
    source("prometheus.operator.scrapeconfigs", METRICS),
    source("prometheus.operator.servicemonitors", METRICS),
    source("prometheus.receive_http", METRICS).listens(HTTP_AND_GRPC).metrics(&[metric("prometheus_forwarded_samples", Passed)]),
    pass("prometheus.relabel", METRICS),
    sink("prometheus.remote_write", METRICS).with(&[NeedsEndpointBlock])
        .arguments(&[sends("url", Api::RemoteWrite).within("endpoint"), file("token_file_path").within("workload_identity")])
        .by_endpoint("url")
        .metrics(&[
            metric("prometheus_remote_storage_samples", Attempted),
            metric("prometheus_remote_storage_samples_failed", Failed),
            // `dropped_series` counts what a `write_relabel_config` drops on purpose.
            metric("prometheus_remote_storage_samples_dropped", Dropped).filtered(Filter::Except("reason", "dropped_series")),
            metric("prometheus_remote_storage_samples_retried", Retried),
            metric("prometheus_remote_storage_samples_pending", Waiting),
            metric("prometheus_remote_storage_bytes", BytesEnded),
            metric("prometheus_remote_storage_queue_highest_sent_timestamp_seconds", NewestSent),
            metric("prometheus_remote_storage_queue_highest_timestamp_seconds", NewestQueued),
            metric("prometheus_remote_storage_highest_timestamp_in_seconds", NewestGiven),
            metric("prometheus_tsdb_wal_writes_failed", WalErrors), metric("prometheus_remote_write_wal_corruptions", WalErrors),
            metric("prometheus_tsdb_wal_reader_corruption_errors", WalErrors), metric("prometheus_wal_watcher_record_decode_failures", WalErrors),
            metric("prometheus_remote_write_wal_storage_active_series", Active),
            fault("prometheus_remote_write_wal_corruptions", "corruptions of the WAL were found"),
            fault("prometheus_remote_write_wal_checkpoint_creations_failed", "checkpoints of the WAL failed"),
            fault("prometheus_remote_write_wal_out_of_order_samples", "samples were out of order"),
            fault("prometheus_tsdb_wal_writes_failed", "writes to the WAL failed"),
            fault("prometheus_tsdb_wal_reader_corruption_errors", "reads of the WAL met a corruption"),
            fault("prometheus_wal_watcher_record_decode_failures", UNREADABLE_WAL),
        ]),
    source("prometheus.scrape", METRICS).arguments(&[written("scrape_failure_log_file"), other("metrics_path")]).metrics(&[
        metric("prometheus_forwarded_samples", Passed),
        metric("prometheus_scrape_targets_gauge", Active),
        fault("prometheus_target_sync_failed", "targets could not be used"),
        fault("prometheus_target_scrape_pool_exceeded_target_limit", "updates had more targets than `target_limit`"),
        fault("prometheus_target_scrape_pool_exceeded_label_limits", "scrapes were over a limit on labels"),
        fault("prometheus_target_scrapes_exceeded_body_size_limit", "scrapes were over `body_size_limit`"),
        fault("prometheus_target_scrapes_exceeded_sample_limit", "scrapes were over `sample_limit`"),
        fault("prometheus_target_scrapes_sample_duplicate_timestamp", "samples were duplicates"),
        fault("prometheus_target_scrapes_sample_out_of_order", "samples were out of order"),
    ]),
    source("pyroscope.ebpf", PROFILES).only_on(&[Linux]).needs(EBPF)
        .arguments(&[kernel("bpf_fs_root"), directory("symb_cache_path", Usage::Written)])
        .metrics(&[
            metric("pyroscope_ebpf_pprofs", Passed), metric("pyroscope_ebpf_active_targets", Active),
            fault("pyroscope_ebpf_profiling_sessions_failing", "profiling sessions failed"),
            fault("pyroscope_ebpf_pprofs_dropped", "profiles were dropped"),
        ]),
    pass("pyroscope.enrich", PROFILES),
    source("pyroscope.java", PROFILES).only_on(&[Linux, MacOs]).needs(PROCESSES).arguments(&[directory("tmp_dir", Usage::Written)]),
    source("pyroscope.receive_http", PROFILES).listens(HTTP_AND_GRPC),
    pass("pyroscope.relabel", PROFILES),
    source("pyroscope.scrape", PROFILES).arguments(&[other("path").anywhere()]),
    sink("pyroscope.write", PROFILES).with(&[NeedsEndpointBlock]).arguments(&[sends("url", Api::Pyroscope).within("endpoint")])
        .by_endpoint("endpoint")
        .metrics(&[
            metric("pyroscope_write_sent_profiles", Passed), metric("pyroscope_write_dropped_profiles", Failed),
            metric("pyroscope_write_retries", Retried),
        ]),
    plain("remote.http").with(&[FetchesAtLoad]).arguments(&[server("url")]),
    plain("remote.kubernetes.configmap").with(&[FetchesAtLoad]),
    plain("remote.kubernetes.secret").with(&[FetchesAtLoad]),
    plain("remote.s3").with(&[FetchesAtLoad]).arguments(&[other("path"), server("endpoint").within("client")]),
    plain("remote.vault").with(&[FetchesAtLoad]).arguments(&[
        server("server"), file("service_account_file").within("auth.kubernetes"),
        other("path").anywhere(), other("mount_path").anywhere(), other("resource_url").within("auth.azure"),
    ]),
    plain("remotecfg").arguments(&[server("url")]).metrics(&[fault("remotecfg_load_failures", "loads of the remote config failed")]),
    source("tracing", TRACES).with(&[SelfTelemetry]).arguments(&[server("url").within("jaeger_remote")]),
];

/// The arguments of blocks that many components share: TLS, logins, proxies and Kubernetes' client.
pub(super) static SHARED_ARGUMENTS: &[Argument] = &[
    file("ca_file").anywhere(),
    file("cert_file").anywhere(),
    file("key_file").anywhere(),
    file("client_ca_file").anywhere(),
    file("bearer_token_file").anywhere(),
    file("client_secret_file").anywhere(),
    file("credentials_file").anywhere(),
    file("password_file").anywhere(),
    file("kubeconfig_file").anywhere(),
    file("config_file").within("kerberos"),
    file("keytab_file").within("kerberos"),
    kernel("path").within("tpm"),
    server("api_server").anywhere(),
    server("proxy_url").anywhere(),
    server("token_url").anywhere(),
];

// What several rows share.

const METRICS: Signals = Signals::METRICS;
const LOGS: Signals = Signals::LOGS;
const TRACES: Signals = Signals::TRACES;
const PROFILES: Signals = Signals::PROFILES;
const OTEL: Signals = Signals::OTEL;

const HTTP_AND_GRPC: &[ListenArgument] = &[http_server("http", ":8080"), http_server("grpc", ":0")];
const PROCESSES: &[(super::Privilege, When)] = &[(Processes, When::Always)];
const EBPF: &[(super::Privilege, When)] = &[(Ebpf, When::Always), (PerfEvents, When::Always)];

const UNPARSED: &str = "messages could not be parsed";
const UNREADABLE_WAL: &str = "records of the WAL could not be read";

const REFRESH: &[Metric] = &[fault("prometheus_sd_refresh_failures", "searches for targets failed")];
const OTEL_RECEIVER: &[Metric] = &[
    metric("otelcol_receiver_accepted_{items}", Passed),
    metric("otelcol_receiver_refused_{items}", Failed),
    fault("otelcol_receiver_failed_{items}", "items met an internal error"),
    fault("otelcol_scraper_errored_{items}", "items could not be scraped"),
];
const OTEL_EXPORTER: &[Metric] = &[
    metric("otelcol_exporter_sent_{items}", Passed),
    metric("otelcol_exporter_send_failed_{items}", Failed),
    metric("otelcol_exporter_enqueue_failed_{items}", Dropped),
    metric("otelcol_exporter_queue_size", Waiting).filtered(Filter::BySignal("data_type")),
];

// The words that start a row.

/// No data passes through it.
const fn plain(name: &'static str) -> ComponentFacts { ComponentFacts::new(name, Role::None) }
const fn targets(name: &'static str) -> ComponentFacts { ComponentFacts::new(name, Role::Targets) }
const fn source(name: &'static str, gives: Signals) -> ComponentFacts { ComponentFacts::new(name, Role::Source(gives)) }
const fn pass(name: &'static str, takes: Signals) -> ComponentFacts { ComponentFacts::new(name, Role::Pass(takes)) }
const fn convert(name: &'static str, takes: Signals, gives: Signals) -> ComponentFacts { ComponentFacts::new(name, Role::Convert { takes, gives }) }
const fn sink(name: &'static str, takes: Signals) -> ComponentFacts { ComponentFacts::new(name, Role::Sink(takes)) }
/// A source with the Collector's counters.
const fn receiver(name: &'static str, gives: Signals) -> ComponentFacts { source(name, gives).metrics(OTEL_RECEIVER) }
/// A sink with the Collector's counters.
const fn exporter(name: &'static str, takes: Signals) -> ComponentFacts { sink(name, takes).metrics(OTEL_EXPORTER) }

// The words for arguments. `Meaning` and `Usage` explain them.

const fn file(name: &'static str) -> Argument { Argument::own(name, Meaning::File(Usage::Required)) }
const fn followed(name: &'static str) -> Argument { Argument::own(name, Meaning::File(Usage::Followed)) }
const fn watched(name: &'static str) -> Argument { Argument::own(name, Meaning::File(Usage::Watched)) }
const fn written(name: &'static str) -> Argument { Argument::own(name, Meaning::File(Usage::Written)) }
const fn socket(name: &'static str) -> Argument { Argument::own(name, Meaning::File(Usage::Socket)) }
const fn directory(name: &'static str, usage: Usage) -> Argument { Argument::own(name, Meaning::Directory(usage)) }
const fn kernel(name: &'static str) -> Argument { Argument::own(name, Meaning::KernelPath) }
const fn sends(name: &'static str, api: Api) -> Argument { Argument::own(name, Meaning::Destination(api)) }
const fn server(name: &'static str) -> Argument { Argument::own(name, Meaning::Server) }
const fn other(name: &'static str) -> Argument { Argument::own(name, Meaning::Other) }

// The words for listeners.

const fn tcp(block: &'static str, argument: &'static str, default: &'static str) -> ListenArgument {
    ListenArgument { block, argument, default, protocol: Protocol::Tcp, always: false }
}

const fn udp(block: &'static str, argument: &'static str, default: &'static str) -> ListenArgument {
    ListenArgument { protocol: Protocol::Udp, ..tcp(block, argument, default) }
}

/// Its host is `listen_address`, and its port `listen_port`.
const fn http_server(block: &'static str, default: &'static str) -> ListenArgument {
    ListenArgument { always: true, ..tcp(block, "listen_address", default) }
}

// The words for counters.

const fn metric(name: &'static str, measure: Measure) -> Metric { Metric::new(name, measure) }
const fn fault(name: &'static str, counts: &'static str) -> Metric { Metric::new(name, Fault(counts)) }
const fn release(major: u32, minor: u32, patch: u32) -> AlloyVersion { AlloyVersion { major, minor, patch: Some(patch) } }
