//! Discovery, profiling, eBPF and databases.

use super::Table;
use super::check::words::*;

const REFRESH: Check = positive("refresh_interval");
const KUBERNETES_ROLE: Check =
    OneOf("role", &["node", "pod", "service", "endpoints", "endpointslice", "ingress"]);
const ONE_CLOUD: &[Check] = &[AtMostOne(&["aws", "azure", "gcp"])];
const NOT_FOR_CLUSTERS: &[&str] = &["ec2", "lightsail"];

#[rustfmt::skip]
pub(super) const TABLE: Table = &[
    ("beyla/ebpf/internal/config.Arguments", &[
        Deprecated("open_port", "use `open_ports` in `discovery` > `instrument`"),
        Deprecated("executable_name", "use `exe_path` in `discovery` > `instrument`"),
    ]),
    ("database_observability/mysql.Arguments", &[
        Shaped("data_source_name", MysqlDsn),
        When(Set("database_instance"), &[Forbidden(&["data_source_name", "targets", "cloud_provider"])]),
        When(Unset("database_instance"), &[AtMostOne(&["prometheus_exporter", "targets"])]),
    ]),
    ("database_observability/mysql.CloudProvider", ONE_CLOUD),
    ("database_observability/postgres.Arguments", &[
        Shaped("data_source_name", Prefixed(&["postgres://", "postgresql://"])),
        AtMostOne(&["prometheus_exporter", "targets"]),
    ]),
    ("database_observability/postgres.CloudProvider", ONE_CLOUD),
    ("database_observability/sql_server.CloudProvider", ONE_CLOUD),

    ("discovery/aws.AWSArguments", &[
        OneOf("role", &["ec2", "ecs", "elasticache", "lightsail", "msk", "rds"]),
        When(IsNot("role", &["ec2", "rds"]), &[Forbidden(&["filter"])]),
        When(Is("role", NOT_FOR_CLUSTERS), &[Forbidden(&["clusters", "request_concurrency"])]),
    ]),
    ("discovery/aws.EC2Filter", &[NotEmpty("values")]),
    ("discovery/azure.Arguments", &[exactly_one!("oauth", "managed_identity", "sdk_auth", "workload_identity")]),
    ("discovery/consul.Arguments", &[
        REFRESH,
        Deprecated("username", "use a `basic_auth` block"),
        Deprecated("password", "use a `basic_auth` block"),
    ]),
    ("discovery/consulagent.Arguments", &[REFRESH]),
    ("discovery/digitalocean.Arguments", &[exactly_one!("bearer_token", "bearer_token_file")]),
    ("discovery/dns.Arguments", &[
        OneOfInAnyCase("type", &["SRV", "A", "AAAA", "MX", "NS"]),
        When(Is("type", &["A", "AAAA", "MX", "NS", "a", "aaaa", "mx", "ns"]), &[AtLeastOne(&["port"])]),
    ]),
    ("discovery/docker.Arguments", &[REFRESH, NotEmpty("host"), Shaped("host", Url)]),
    ("discovery/dockerswarm.Arguments", &[REFRESH, Shaped("host", Url), OneOf("role", &["services", "nodes", "tasks"])]),
    ("discovery/eureka.Arguments", &[Shaped("server", HttpUrl)]),
    ("discovery/hetzner.Arguments", &[OneOf("role", &["robot", "hcloud"])]),
    ("discovery/ionos.Arguments", &[REFRESH, NotEmpty("datacenter_id")]),
    ("discovery/kubernetes.Arguments", &[KUBERNETES_ROLE]),
    ("discovery/kubernetes.SelectorConfig", &[Doubt(&[KUBERNETES_ROLE])]),
    ("discovery/kuma.Arguments", &[REFRESH, positive("fetch_timeout")]),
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
    ]),
    ("discovery/ovhcloud.Arguments", &[
        NotEmpty("endpoint"),
        NotEmpty("application_key"),
        NotEmpty("application_secret"),
        NotEmpty("consumer_key"),
        OneOf("service", &["dedicated_server", "vps"]),
    ]),
    ("discovery/puppetdb.Arguments", &[Shaped("url", HttpUrl)]),
    ("discovery/scaleway.Arguments", &[
        NotEmpty("project_id"),
        NotEmpty("access_key"),
        exactly_one!("secret_key", "secret_key_file"),
    ]),
    ("discovery/serverset.Arguments", &[NotEmpty("servers"), NotEmpty("paths"), Shaped("paths", Prefixed(&["/"]))]),
    ("discovery/triton.Arguments", &[REFRESH]),
    ("discovery/uyuni.Arguments", &[Shaped("server", Url)]),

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
    ("pyroscope/write.EndpointOptions", &[Shaped("url", Url)]),
];
