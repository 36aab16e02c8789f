use crate::catalogue::facts::Table;
use crate::catalogue::facts::check::words::*;

const TO_METRICS: Check =
    All(&[AtLeastOne(&["output > metrics"]), Forbidden(&["output > logs", "output > traces"])]);
#[rustfmt::skip]
const DIMENSION: &[Check] = &[
    exactly_one!("name", "glob"),
    AtMostOne(&["glob", "default"]),
    text("glob", form::glob),
    Shaped("name", NoneOf(
        &["service.name", "span.kind", "span.name", "status.code"],
        "remove it: that is a dimension already",
    )),
];

#[rustfmt::skip]
pub(in super::super) const TABLE: Table = &[
    ("otelcol/connector/count.Arguments", &[TO_METRICS]),
    ("otelcol/connector/host_info.Arguments", &[
        NotEmpty("host_identifiers"), positive("metrics_flush_interval"),
        TO_METRICS,
    ]),
    ("otelcol/connector/servicegraph.Arguments", &[
        positive("cache_loop"), positive("store_expiration_loop"),
        TO_METRICS,
    ]),
    ("otelcol/connector/servicegraph.StoreConfig", &[positive("max_items"), positive("ttl")]),
    ("otelcol/connector/signaltometrics.Arguments", &[TO_METRICS, AtLeastOne(&["spans", "datapoints", "logs"])]),
    ("otelcol/connector/signaltometrics.Attribute", &[NotEmpty("key"), AtMostOne(&["default_value", "optional"])]),
    ("otelcol/connector/signaltometrics.ExponentialHistogram", &[
        NotEmpty("value"),
        When(Set("max_size"), &[between!("max_size", "2", "16384")]),
    ]),
    ("otelcol/connector/signaltometrics.Gauge", &[NotEmpty("value")]),
    ("otelcol/connector/signaltometrics.Histogram", &[NotEmpty("value"), NotEmpty("buckets")]),
    ("otelcol/connector/signaltometrics.MetricInfo", &[
        NotEmpty("name"),
        exactly_one!("histogram", "exponential_histogram", "sum", "gauge"),
        UniqueIn("attributes", "key"),
        UniqueIn("include_resource_attributes", "key"),
    ]),
    ("otelcol/connector/signaltometrics.Sum", &[NotEmpty("value")]),
    ("otelcol/connector/spanmetrics.Arguments", &[
        positive("metrics_flush_interval"),
        OneOf("aggregation_temporality", &["CUMULATIVE", "DELTA"]),
        UniqueIn("dimension", "name"),
        Deprecated("dimensions_cache_size", "use `aggregation_cardinality_limit`"),
        TO_METRICS,
        UniqueIn("calls_dimension", "name"),
        In("dimension", DIMENSION),
        In("calls_dimension", DIMENSION),
        not_negative("metrics_expiration"),
        not_negative("series_expiration"),
        not_negative("aggregation_cardinality_limit"),
        positive("resource_metrics_cache_size"),
        When(Is("aggregation_temporality", &["DELTA"]), &[positive("metric_timestamp_cache_size")]),
    ]),
    ("otelcol/connector/spanmetrics.EventsConfig", &[
        When(Set("enabled"), &[AtLeastOne(&["dimension"]), UniqueIn("dimension", "name"), In("dimension", DIMENSION)]),
    ]),
    ("otelcol/connector/spanmetrics.ExemplarsConfig", &[When(Set("enabled"), &[not_negative("max_per_data_point")])]),
    ("otelcol/connector/spanmetrics.ExponentialHistogramConfig", &[positive("max_size")]),
    ("otelcol/connector/spanmetrics.HistogramConfig", &[
        OneOf("unit", &["ms", "s"]), exactly_one!("explicit", "exponential"),
        UniqueIn("dimension", "name"),
        In("dimension", DIMENSION),
    ]),
];
