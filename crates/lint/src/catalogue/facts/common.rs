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
const CLIENT_AUTH: &[&str] =
    &["basic_auth", "authorization", "oauth2", "bearer_token", "bearer_token_file"];

#[rustfmt::skip]
pub(super) const TABLE: Table = &[
    ("common/config.Authorization", &[
        AtMostOne(&["credentials", "credentials_file"]),
        Shaped("type", NoneOf(&["basic", "Basic", "BASIC"])),
    ]),
    ("common/config.BasicAuth", &[AtMostOne(&["password", "password_file"])]),
    ("common/config.HTTPClientConfig", &[AtMostOne(CLIENT_AUTH)]),
    ("common/config.Headers", &[Shaped("http_headers", OwnHeaders)]),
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
    ("common/net.GRPCConfig", SERVER_ADDRESS),
    ("common/net.HTTPConfig", SERVER_ADDRESS),

    ("local/file.Arguments", &[NotEmpty("filename"), positive("poll_frequency")]),
    ("local/file_match.Arguments", &[positive("sync_period")]),
    ("nodeconf/importsource.GitArguments", &[
        Shaped("revision", NoneOf(&["HEAD", "FETCH_HEAD", "ORIG_HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD"])),
    ]),
    ("remote/http.Arguments", &[
        Shaped("url", HttpUrl),
        positive("poll_frequency"),
        positive("poll_timeout"),
        Compare("poll_timeout", Below, Field("poll_frequency")),
    ]),
    ("remote/kubernetes.Arguments", &[positive("poll_frequency"), positive("poll_timeout")]),
    ("remote/s3.Arguments", &[above("poll_frequency", "30s")]),
    ("remote/vault.Arguments", &[exactly_one!(
        "auth.token", "auth.approle", "auth.aws", "auth.azure", "auth.gcp", "auth.kubernetes",
        "auth.ldap", "auth.userpass", "auth.custom"
    )]),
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
    ]),
];
