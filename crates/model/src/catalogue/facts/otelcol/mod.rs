//! OpenTelemetry's components: Alloy's checks, and those of the Collector that Alloy runs.
//!
//! Here are the blocks that they share, and the extensions.

pub(super) mod connectors;
pub(super) mod exporters;
pub(super) mod processors;
pub(super) mod receivers;

use super::Table;
use super::check::words::*;
use super::common::{PEM, TLS_FILES};

const TLS_VERSIONS: &[&str] = &["", "1.0", "1.1", "1.2", "1.3"];
const TLS: Check = All(&[
    TLS_FILES,
    All(PEM),
    OneOf("min_version", TLS_VERSIONS),
    OneOf("max_version", TLS_VERSIONS),
    OneOf("curve_preferences", &["P256", "P384", "P521", "X25519", "X25519MLKEM768"]),
    // Some components never look at them.
    Doubt(&[OneOf("cipher_suites", lists::ALL_CIPHERS)]),
]);
const BACKOFF: &[Check] = &[above("multiplier", "1"), not_negative("randomization_factor")];
const BATCH_FITS: Check = Compare("queue_size", AtLeast, Field("batch > min_size"));

#[rustfmt::skip]
pub(super) const TABLE: Table = &[
    ("otelcol.AttrActionKeyValue", &[
        OneOfInAnyCase("action", &["insert", "update", "upsert", "delete", "hash", "extract", "convert"]),
        When(Is("action", &["delete", "hash"]), &[AtLeastOne(&["key", "pattern"])]),
        When(Is("action", &["insert", "update", "upsert", "extract", "convert"]), &[AtLeastOne(&["key"])]),
        When(Is("action", &["insert", "update", "upsert"]), &[exactly_one!("value", "from_attribute", "from_context")]),
        When(Is("action", &["extract"]), &[AtLeastOne(&["pattern"])]),
        When(Is("action", &["convert"]), &[OneOf("converted_type", &["int", "double", "string"])]),
        When(Is("action", &["insert", "update", "upsert"]), &[Forbidden(&["pattern", "converted_type"])]),
        When(Is("action", &["delete", "hash"]), &[Forbidden(&["value", "from_attribute", "converted_type"])]),
        When(Is("action", &["extract"]), &[
            Forbidden(&["value", "from_attribute", "from_context", "converted_type"]),
            text("pattern", form::only_named_groups),
        ]),
        When(Is("action", &["convert"]), &[Forbidden(&["value", "from_attribute", "from_context", "pattern"])]),
    ]),
    ("otelcol.Attribute", &[NotEmpty("key")]),
    ("otelcol.BatchConfig", &[
        OneOf("sizer", &["items", "bytes"]),
        positive("flush_timeout"),
        not_negative("min_size"),
        When(Set("max_size"), &[Compare("max_size", AtLeast, Field("min_size"))]),
        not_negative("max_size"),
    ]),
    ("otelcol.MatchProperties", &[OneOf("match_type", &["strict", "regexp"])]),
    ("otelcol.MultilineConfig", &[exactly_one!("line_start_pattern", "line_end_pattern")]),
    ("otelcol.QueueArguments", &[
        When(Set("enabled"), &[
            positive("queue_size"),
            OneOf("sizer", &["requests", "items", "bytes"]),
            When(Is("sizer", &["items"]), &[When(Is("batch > sizer", &["items"]), &[BATCH_FITS])]),
            When(Is("sizer", &["bytes"]), &[When(Is("batch > sizer", &["bytes"]), &[BATCH_FITS])]),
        ]),
    ]),
    ("otelcol.RetryArguments", BACKOFF),
    ("otelcol.TLSClientArguments", &[When(Unset("insecure"), &[TLS])]),
    ("otelcol.TLSServerArguments", &[TLS]),
    ("otelcol/auth/basic.Arguments", &[
        // A server's side is built too, whether it is used or not, and that needs credentials.
        AtLeastOne(&["username", "htpasswd > file", "htpasswd > inline"]),
        When(Set("username"), &[AtLeastOne(&["password"])]),
    ]),
    ("otelcol/auth/google.Arguments", &[
        OneOf("token_type", &["access_token", "id_token"]),
        When(Is("token_type", &["id_token"]), &[AtLeastOne(&["audience"])]),
    ]),
    ("otelcol/auth/headers.Header", &[NotEmpty("key"), exactly_one!("value", "from_context", "from_attribute")]),
    ("otelcol/auth/oauth2.Arguments", &[
        OneOf("grant_type", &["", "client_credentials", "urn:ietf:params:oauth:grant-type:jwt-bearer"]),
    ]),
    ("otelcol/extension/jaeger_remote_sampling.Arguments", &[AtLeastOne(&["grpc", "http"])]),
    ("otelcol/extension/jaeger_remote_sampling.ArgumentsSource", &[exactly_one!("content", "file", "remote")]),
    ("otelcol/storage/file.Arguments", &[When(Set("create_directory"), &[Shaped("directory_permissions", OctalMode)])]),
    ("otelcol/storage/file.CompactionConfig", &[
        not_negative("max_transaction_size"),
        When(Set("on_rebound"), &[positive("check_interval")]),
    ]),
];
