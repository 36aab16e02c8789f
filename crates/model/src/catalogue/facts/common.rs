//! Blocks that many components share, config blocks, and the `local` and `remote` components.

use super::Table;
use super::check::words::*;

const ONE_SOURCE_EACH: Check =
    All(&[AtMostOne(&["cert_pem", "cert_file"]), AtMostOne(&["key_pem", "key_file"])]);
const CERTIFICATE: Check = AtLeastOne(&["cert_file", "cert_pem"]);
const KEY: Check = AtLeastOne(&["key_file", "key_pem"]);

pub(super) const TLS_FILES: Check = All(&[
    AtMostOne(&["ca_pem", "ca_file"]),
    ONE_SOURCE_EACH,
    When(Set("cert_pem"), &[KEY]),
    When(Set("cert_file"), &[KEY]),
    When(Set("key_pem"), &[CERTIFICATE]),
    When(Set("key_file"), &[CERTIFICATE]),
]);

const SERVER_ADDRESS: &[Check] = &[
    Shaped("listen_address", HostAlone),
    not_negative("listen_port"),
    at_most("listen_port", "65535"),
];
const SELECTOR: &[Check] = &[
    Shaped("match_labels", Keys(form::kubernetes_key)),
    Shaped("match_labels", Values(form::kubernetes_value)),
];
const EXPRESSION: &[Check] = &[
    text("key", form::kubernetes_key),
    text("values", form::kubernetes_value),
    OneOf("operator", &["In", "NotIn", "Exists", "DoesNotExist"]),
    When(Is("operator", &["In", "NotIn"]), &[AtLeastOne(&["values"])]),
    When(Is("operator", &["Exists", "DoesNotExist"]), &[Forbidden(&["values"])]),
];
/// Of a client that makes its first request as the config loads.
const AT_ONCE: &[Check] = &[Shaped("http_headers", Keys(form::header_name)), In("tls_config", PEM)];
pub(super) const PEM: &[Check] =
    &[text("ca_pem", form::pem), text("cert_pem", form::pem), text("key_pem", form::pem)];
const FETCH: &[Check] = &[
    Shaped("url", HttpUrl),
    text("method", form::http_token),
    Shaped("headers", Keys(form::header_name)),
    In("client", AT_ONCE),
    positive("poll_frequency"),
    positive("poll_timeout"),
    Compare("poll_timeout", Below, Field("poll_frequency")),
];
const CLIENT_AUTH: &[&str] =
    &["basic_auth", "authorization", "oauth2", "bearer_token", "bearer_token_file"];

#[rustfmt::skip]
pub(super) const TABLE: Table = &[
    ("common/config.Authorization", &[
        AtMostOne(&["credentials", "credentials_file"]),
        Shaped("type", NoneOf(&["basic", "Basic", "BASIC"], "use a `basic_auth` block")),
    ]),
    ("common/config.BasicAuth", &[AtMostOne(&["password", "password_file"])]),
    ("common/config.HTTPClientConfig", &[AtMostOne(CLIENT_AUTH)]),
    ("common/config.Headers", &[Shaped("http_headers", OwnHeaders)]),
    ("common/config.LabelSelector", &[All(SELECTOR)]),
    ("common/config.MatchExpression", &[All(EXPRESSION)]),
    ("common/config.OAuth2Config", &[
        AtLeastOne(&["client_id"]),
        AtLeastOne(&["token_url"]),
        exactly_one!("client_secret", "client_secret_file"),
    ]),
    ("common/config.ProxyConfig", &[
        When(Set("proxy_connect_header"), &[AtLeastOne(&["proxy_url", "proxy_from_environment"])]),
        When(Set("proxy_from_environment"), &[Forbidden(&["proxy_url", "no_proxy"])]),
        When(Set("no_proxy"), &[When(Unset("proxy_from_environment"), &[AtLeastOne(&["proxy_url"])])]),
    ]),
    ("common/config.TLSConfig", &[TLS_FILES]),
    ("common/kubernetes.ClientArguments", &[
        AtMostOne(&["api_server", "kubeconfig_file"]),
        When(Unset("api_server"), &[Forbidden(CLIENT_AUTH)]),
    ]),
    ("common/kubernetes.LabelSelector", &[All(SELECTOR)]),
    ("common/kubernetes.MatchExpression", &[All(EXPRESSION)]),
    ("common/net.GRPCConfig", SERVER_ADDRESS),
    ("common/net.HTTPConfig", SERVER_ADDRESS),
    ("common/net.TLSConfig", &[
        OneOf("min_version", &["", "VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"]),
        text("cipher_suites", form::ciphers),
        OneOf("client_auth_type", &[
            "", "NoClientCert", "RequestClientCert", "RequireAnyClientCert", "RequireClientCert",
            "VerifyClientCertIfGiven", "RequireAndVerifyClientCert",
        ]),
        When(Is("client_auth_type", &["NoClientCert"]), &[Forbidden(&["client_ca", "client_ca_file"])]),
        When(Unset("client_auth_type"), &[Forbidden(&["client_ca", "client_ca_file"])]),
    ]),

    ("local/file.Arguments", &[NotEmpty("filename"), positive("poll_frequency")]),
    ("local/file_match.Arguments", &[positive("sync_period")]),
    ("nodeconf/importsource.GitArguments", &[
        Shaped("revision", NoneOf(
            &["HEAD", "FETCH_HEAD", "ORIG_HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD"],
            "name a branch, a tag or a commit",
        )),
        In("ssh_key", &[text("key", form::pem)]),
    ]),
    ("nodeconf/importsource.HTTPArguments", &[
        Shaped("url", HttpUrl),
        text("method", form::http_token),
        Shaped("headers", Keys(form::header_name)),
        In("client", AT_ONCE),
        positive("poll_timeout"),
    ]),
    ("remote/http.Arguments", &[All(FETCH)]),
    ("remote/kubernetes.Arguments", &[positive("poll_frequency"), positive("poll_timeout")]),
    ("remote/s3.Arguments", &[above("poll_frequency", "30s")]),
    ("remote/vault.Arguments", &[
        exactly_one!(
        "auth.token", "auth.approle", "auth.aws", "auth.azure", "auth.gcp", "auth.kubernetes",
        "auth.ldap", "auth.userpass", "auth.custom"
            ),
        Shaped("server", HttpUrl),
        When(Unset("key"), &[text("path", form::vault_path)]),
        Distinct("auth.token"),
        Distinct("auth.approle"),
        Distinct("auth.kubernetes"),
        Distinct("auth.ldap"),
        Distinct("auth.userpass"),
        Distinct("auth.custom"),
    ]),
    ("remote/vault.AuthAWS", &[
        OneOf("type", &["ec2", "iam"]),
        OneOf("ec2_signature_type", &["pkcs7", "identity"]),
    ]),
    ("remote/vault.AuthGCP", &[
        OneOf("type", &["gce", "iam"]),
        When(Is("type", &["iam"]), &[AtLeastOne(&["iam_service_account"])]),
    ]),
    ("runtime/tracing.Options", &[Doubt(&[not_negative("sampling_fraction"), at_most("sampling_fraction", "1")])]),
    ("service/http.TLSArguments", &[
        When(Unset("windows_certificate_filter"), &[
            CERTIFICATE,
            KEY,
            ONE_SOURCE_EACH,
            AtMostOne(&["client_ca_pem", "client_ca_file"]),
            When(Set("client_ca_pem"), &[AtLeastOne(&["client_auth_type"])]),
            When(Set("client_ca_file"), &[AtLeastOne(&["client_auth_type"])]),
        ]),
        When(Is("client_auth_type", &["NoClientCert"]), &[Forbidden(&["client_ca_pem", "client_ca_file"])]),
        When(Set("windows_certificate_filter"), &[
            Forbidden(&["cert_pem", "cert_file", "key_pem", "key_file", "client_ca_pem", "client_ca_file"]),
        ]),
    ]),
    ("service/remotecfg.Arguments", &[
        at_least("poll_frequency", "10s"),
        Shaped("attributes", KeysWithout("collector.")),
        When(Set("url"), &[
            Shaped("url", HttpUrl),
            All(AT_ONCE),
            In("oauth2", &[In("tls_config", PEM)]),
        ]),
    ]),
];
