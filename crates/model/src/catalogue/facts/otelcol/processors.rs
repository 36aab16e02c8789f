use crate::catalogue::facts::Table;
use crate::catalogue::facts::check::words::*;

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
const OF_SPANS: &[Check] = &[
    Forbidden(&["log_bodies", "log_severity_texts", "log_severity", "metric_names"]),
    AtLeastOne(&["services", "span_names", "span_kinds", "attribute", "library", "resource"]),
    When(Is("match_type", &["strict"]), &[OneOf("span_kinds", &[
        "SPAN_KIND_INTERNAL", "SPAN_KIND_CLIENT", "SPAN_KIND_SERVER", "SPAN_KIND_CONSUMER", "SPAN_KIND_PRODUCER",
    ])]),
];
#[rustfmt::skip]
const OF_LOGS: &[Check] = &[
    Forbidden(&["services", "span_names", "span_kinds", "metric_names"]),
    AtLeastOne(&["log_bodies", "log_severity_texts", "log_severity", "attribute", "library", "resource"]),
];
#[rustfmt::skip]
const POD_METADATA: &[&str] = &[
    "container.id", "container.image.name", "container.image.repo_digests", "container.image.tag",
    "container.image.tags", "k8s.cluster.uid", "k8s.container.name", "k8s.cronjob.name", "k8s.cronjob.uid",
    "k8s.daemonset.name", "k8s.daemonset.uid", "k8s.deployment.name", "k8s.deployment.uid", "k8s.job.name",
    "k8s.job.uid", "k8s.namespace.name", "k8s.node.name", "k8s.node.uid", "k8s.pod.hostname", "k8s.pod.ip",
    "k8s.pod.name", "k8s.pod.start_time", "k8s.pod.uid", "k8s.replicaset.name", "k8s.replicaset.uid",
    "k8s.statefulset.name", "k8s.statefulset.uid", "service.instance.id", "service.name", "service.namespace",
    "service.version",
];

#[rustfmt::skip]
pub(in super::super) const TABLE: Table = &[
    ("otelcol/processor/attributes.Arguments", &[
        When(Set("output > traces"), &[In("include", OF_SPANS), In("exclude", OF_SPANS)]),
        When(Set("output > logs"), &[In("include", OF_LOGS), In("exclude", OF_LOGS)]),
    ]),
    ("otelcol/processor/batch.Arguments", &[
        When(Positive("send_batch_max_size"), &[
            not_negative("send_batch_size"),
            Compare("send_batch_size", AtMost, Field("send_batch_max_size")),
        ]),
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
    ("otelcol/processor/filter.Arguments", &[
        When(Set("trace_conditions"), &[Forbidden(&["traces > span", "traces > spanevent"])]),
        When(Set("metric_conditions"), &[Forbidden(&["metrics > metric", "metrics > datapoint"])]),
        When(Set("log_conditions"), &[Forbidden(&["logs > log_record"])]),
    ]),
    ("otelcol/processor/interval.Arguments", &[positive("interval")]),
    ("otelcol/processor/k8sattributes.Arguments", &[
        OneOf("auth_type", &["", "none", "serviceAccount", "kubeConfig", "tls"]),
        not_negative("watch_sync_period"),
        not_negative("pod_delete_grace_period"),
    ]),
    ("otelcol/processor/k8sattributes.ExtractConfig", &[OneOf("metadata", POD_METADATA)]),
    ("otelcol/processor/k8sattributes.FieldExtractConfig", &[
        AtMostOne(&["key", "key_regex"]),
        OneOf("from", &["", "pod", "namespace", "node", "deployment", "statefulset", "daemonset", "job"]),
    ]),
    ("otelcol/processor/k8sattributes.FilterConfig", &[
        In("field", &[OneOf("op", &["", "equals", "not-equals"])]),
        In("label", &[OneOf("op", &["", "equals", "not-equals", "exists", "does-not-exist"])]),
    ]),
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
        NotZero("sampling_precision"),
        at_most("sampling_precision", "14"),
        Doubt(&[OneOf("mode", &["", "hash_seed", "equalizing", "proportional"])]),
    ]),
    ("otelcol/processor/redaction.Arguments", &[
        OneOfInAnyCase("hash_function", &["", "md5", "sha1", "sha3", "hmac-sha256", "hmac-sha512"]),
        When(Is("hash_function", &["hmac-sha256"]), &[AtLeastOne(&["hmac_key"]), text("hmac_key", form::long_key::<32>)]),
        When(Is("hash_function", &["hmac-sha512"]), &[AtLeastOne(&["hmac_key"]), text("hmac_key", form::long_key::<64>)]),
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
    ("otelcol/processor/span.Arguments", &[
        When(Set("output > traces"), &[
            AtLeastOne(&["name > from_attributes", "name > to_attributes > rules", "status"]),
            In("include", OF_SPANS),
            In("exclude", OF_SPANS),
        ]),
    ]),
    ("otelcol/processor/span.Status", &[
        OneOf("code", &["Ok", "Error", "Unset"]),
        When(Is("code", &["Ok", "Unset"]), &[Forbidden(&["description"])]),
    ]),
    ("otelcol/processor/tail_sampling.AndSubPolicyConfig", POLICY),
    ("otelcol/processor/tail_sampling.Arguments", &[at_least("decision_wait", "1ms"), NotZero("num_traces")]),
    ("otelcol/processor/tail_sampling.CompositeSubPolicyConfig", POLICY),
    ("otelcol/processor/tail_sampling.NotSubPolicyConfig", POLICY),
    ("otelcol/processor/tail_sampling.PolicyConfig", POLICY),
    ("otelcol/processor/tail_sampling.StatusCodeConfig", &[
        NotEmpty("status_codes"),
        OneOf("status_codes", &["OK", "ERROR", "UNSET"]),
    ]),
    ("otelcol/processor/transform.NoContextStatements", &[NotEmpty("trace"), NotEmpty("metric"), NotEmpty("log")]),
];
