//! Discovery, profiling, eBPF and databases.

use super::Table;
use super::check::words::*;
use super::common::PEM;

const REFRESH: Check = positive("refresh_interval");
const KUBERNETES_ROLE: Check =
    OneOf("role", &["node", "pod", "service", "endpoints", "endpointslice", "ingress"]);
const ONE_CLOUD: &[Check] = &[AtMostOne(&["aws", "azure", "gcp"])];
const INSTRUMENTATIONS: Check = OneOf("instrumentations", lists::BEYLA_INSTRUMENTATIONS);
#[rustfmt::skip]
const SAMPLER: &[Check] = &[In("sampler", &[
    When(Set("name"), &[OneOf("name", lists::BEYLA_SAMPLERS)]),
    When(Is("name", &["traceidratio", "parentbased_traceidratio"]), &[AtLeastOne(&["arg"]), text("arg", form::ratio)]),
])];
const NOT_FOR_CLUSTERS: &[&str] = &["ec2", "lightsail"];

#[rustfmt::skip]
pub(super) const TABLE: Table = &[
    ("beyla/ebpf/internal/config.Arguments", &[
        Deprecated("open_port", "use `open_ports` in `discovery` > `instrument`"),
        Deprecated("executable_name", "use `exe_path` in `discovery` > `instrument`"),
        When(Set("trace_printer"), &[OneOf("trace_printer", lists::BEYLA_TRACE_PRINTERS)]),
        When(Set("traces > instrumentations"), &[AtLeastOne(&["output"])]),
        When(Set("traces > sampler > name"), &[AtLeastOne(&["output"])]),
        When(Is("internal_metrics > exporter", &["otel"]), &[AtLeastOne(&["output > metrics"])]),
    ]),
    ("beyla/ebpf/internal/config.Discovery", &[
        In("instrument", SAMPLER),
        In("services", SAMPLER),
        In("survey", SAMPLER),
    ]),
    ("beyla/ebpf/internal/config.Metrics", &[OneOf("features", lists::BEYLA_FEATURES), INSTRUMENTATIONS]),
    ("beyla/ebpf/internal/config.Traces", &[INSTRUMENTATIONS, All(SAMPLER)]),
    ("database_observability/mysql.Arguments", &[
        text("data_source_name", form::mysql_dsn),
        When(Set("database_instance"), &[Forbidden(&["data_source_name", "targets", "cloud_provider"])]),
        When(Unset("database_instance"), &[AtMostOne(&["prometheus_exporter", "targets"])]),
    ]),
    ("database_observability/mysql.CloudProvider", ONE_CLOUD),
    ("database_observability/mysql.DatabaseArguments", &[text("data_source_name", form::mysql_dsn)]),
    ("database_observability/postgres.Arguments", &[
        text("data_source_name", form::postgres_url),
        AtMostOne(&["prometheus_exporter", "targets"]),
    ]),
    ("database_observability/postgres.CloudProvider", ONE_CLOUD),
    ("database_observability/sql_server.Arguments", &[
        text("data_source_name", form::url_of_driver),
        When(IsNot("disable_collectors", &["query_metrics"]), &[
            In("query_metrics", &[at_least("statements_lookback", "1s")]),
        ]),
    ]),
    ("database_observability/sql_server.CloudProvider", ONE_CLOUD),

    ("discovery/aws.AWSArguments", &[
        OneOf("role", &["ec2", "ecs", "elasticache", "lightsail", "msk", "rds"]),
        When(IsNot("role", &["ec2", "rds"]), &[Forbidden(&["filter"])]),
        When(Is("role", NOT_FOR_CLUSTERS), &[Forbidden(&["clusters", "request_concurrency"])]),
    ]),
    ("discovery/aws.EC2Arguments", &[REFRESH]),
    ("discovery/aws.EC2Filter", &[NotEmpty("values")]),
    ("discovery/aws.LightsailArguments", &[REFRESH]),
    ("discovery/azure.Arguments", &[
        exactly_one!("oauth", "managed_identity", "sdk_auth", "workload_identity"),
        REFRESH,
    ]),
    ("discovery/consul.Arguments", &[
        REFRESH,
        Deprecated("username", "use a `basic_auth` block"),
        Deprecated("password", "use a `basic_auth` block"),
    ]),
    ("discovery/consulagent.Arguments", &[REFRESH]),
    ("discovery/digitalocean.Arguments", &[exactly_one!("bearer_token", "bearer_token_file"), REFRESH]),
    ("discovery/dns.Arguments", &[
        OneOfInAnyCase("type", &["SRV", "A", "AAAA", "MX", "NS"]),
        When(Is("type", &["A", "AAAA", "MX", "NS", "a", "aaaa", "mx", "ns"]), &[AtLeastOne(&["port"])]),
        REFRESH,
    ]),
    ("discovery/docker.Arguments", &[REFRESH, NotEmpty("host"), Shaped("host", Url)]),
    ("discovery/dockerswarm.Arguments", &[REFRESH, Shaped("host", Url), OneOf("role", &["services", "nodes", "tasks"])]),
    ("discovery/eureka.Arguments", &[Shaped("server", HttpUrl), REFRESH]),
    ("discovery/file.Arguments", &[REFRESH]),
    ("discovery/gce.Arguments", &[REFRESH]),
    ("discovery/hetzner.Arguments", &[OneOf("role", &["robot", "hcloud"]), REFRESH]),
    ("discovery/http.Arguments", &[REFRESH]),
    ("discovery/ionos.Arguments", &[REFRESH, NotEmpty("datacenter_id")]),
    ("discovery/kubelet.Arguments", &[not_negative("refresh_interval")]),
    ("discovery/kubernetes.Arguments", &[Doubt(&[KUBERNETES_ROLE])]),
    ("discovery/kubernetes.SelectorConfig", &[Doubt(&[KUBERNETES_ROLE])]),
    ("discovery/kuma.Arguments", &[REFRESH, positive("fetch_timeout"), text("server", form::url_with_host)]),
    ("discovery/linode.Arguments", &[REFRESH]),
    ("discovery/marathon.Arguments", &[
        REFRESH,
        NotEmpty("servers"),
        AtMostOne(&["auth_token", "auth_token_file"]),
        When(Set("auth_token"), &[Forbidden(&["basic_auth", "authorization", "bearer_token", "bearer_token_file"])]),
        When(Set("auth_token_file"), &[Forbidden(&["basic_auth", "authorization", "bearer_token", "bearer_token_file"])]),
    ]),
    ("discovery/nerve.Arguments", &[positive("timeout")]),
    ("discovery/nomad.Arguments", &[NotEmpty("server")]),
    ("discovery/openstack.Arguments", &[
        OneOf("availability", &["public", "internal", "admin"]),
        OneOf("role", &["instance", "hypervisor"]),
        REFRESH,
    ]),
    ("discovery/ovhcloud.Arguments", &[
        NotEmpty("endpoint"),
        NotEmpty("application_key"),
        NotEmpty("application_secret"),
        NotEmpty("consumer_key"),
        OneOf("service", &["dedicated_server", "vps"]),
        REFRESH,
    ]),
    ("discovery/puppetdb.Arguments", &[Shaped("url", HttpUrl)]),
    ("discovery/scaleway.Arguments", &[
        NotEmpty("project_id"),
        NotEmpty("access_key"),
        exactly_one!("secret_key", "secret_key_file"),
        REFRESH,
    ]),
    ("discovery/serverset.Arguments", &[NotEmpty("servers"), NotEmpty("paths"), Shaped("paths", Prefixed(&["/"]))]),
    ("discovery/triton.Arguments", &[REFRESH]),
    ("discovery/uyuni.Arguments", &[Shaped("server", Url), In("tls_config", PEM)]),

    ("pyroscope/ebpf.Arguments", &[OneOf("comm", &["", "none", "label", "stackframe", "both"])]),
    ("pyroscope/java.ProfilingConfig", &[
        When(Set("tlab"), &[When(Unset("custom_arguments"), &[AtLeastOne(&["alloc"])])]),
    ]),
    ("pyroscope/scrape.Arguments", &[
        positive("scrape_timeout"),
        // The CPU profile is a delta profile, and is on unless that block says otherwise.
        When(Unset("profiling_config"), &[
            above("delta_profiling_duration", "1s"),
            Compare("delta_profiling_duration", Below, Field("scrape_interval")),
        ]),
    ]),
    ("pyroscope/write.EndpointOptions", &[Doubt(&[Shaped("url", Url)])]),
];
