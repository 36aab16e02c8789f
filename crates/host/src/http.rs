//! The one place that sets up HTTP clients.

use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig, TlsConfigBuilder};
use ureq::typestate::AgentScope;

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but cross-builds with a C compiler alone"
)]
pub fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Trusts the system's roots, or `SSL_CERT_FILE`.
pub fn tls() -> TlsConfigBuilder {
    TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(crypto())
}

/// Follows the proxy variables, returns every status as a reply, and follows no redirect, so
/// credentials go only where they were sent.
pub fn client(timeout: Duration) -> ConfigBuilder<AgentScope> {
    ureq::Agent::config_builder()
        .tls_config(tls().build())
        .user_agent(concat!("alloy-host/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(timeout))
}

/// For this host's own services: never through a proxy.
pub fn loopback(timeout: Duration) -> ureq::Agent {
    client(timeout).proxy(None).build().into()
}
