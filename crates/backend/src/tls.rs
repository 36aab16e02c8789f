//! TLS that works with the certificates that Alloy's does.
//!
//! ureq's own refuses a server's self-signed certificate though it is trusted, and panics on a
//! client certificate of X.509 version 1. `openssl` makes both unless it is told otherwise.

use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};

use alloy_host_diagnostic::secret::Secret;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore,
    SignatureScheme, StreamOwned,
};
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport,
    TransportAdapter,
};

use crate::endpoint::Tls;
use crate::fault::Fault;

#[derive(Debug)]
pub struct TlsConnector {
    tls: Tls,
    identity: Option<Arc<CertifiedKey>>,
    /// Kept only once it has worked, so that a CA which is installed later is found.
    proven: OnceLock<Arc<ClientConfig>>,
}

impl TlsConnector {
    pub fn new(tls: &Tls) -> Result<Self, Fault> {
        let identity = |(chain, key): &(Secret, Secret)| {
            let key = PrivateKeyDer::from_pem_slice(key.expose().as_bytes()).ok();
            let key = key.ok_or(Fault::Handshake("can't start: the client's key is not PEM"))?;
            let key = alloy_host_host::http::crypto().key_provider.load_private_key(key);
            let key = key.or(Err(Fault::Handshake("can't start: the client's key is unusable")))?;
            Ok(Arc::new(CertifiedKey::new(certificates(chain), key)))
        };
        let identity = tls.identity.as_ref().map(identity).transpose()?;
        Ok(Self { tls: tls.clone(), identity, proven: OnceLock::new() })
    }

    fn config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        let provider = alloy_host_host::http::crypto();
        let trusted = match &self.tls.roots {
            Some(pem) => certificates(pem),
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let skips = self.tls.skip_verify;
        let verifier = Verifier { trusted, roots, provider: Arc::clone(&provider), skips };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(Arc::new(match self.identity.clone() {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        }))
    }
}

fn certificates(pem: &Secret) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.expose().as_bytes()).map_while(Result::ok).collect()
}

impl<In: Transport> Connector<In> for TlsConnector {
    type Out = Either<In, TlsTransport>;

    fn connect(
        &self,
        to: &ConnectionDetails,
        plain: Option<In>,
    ) -> Result<Option<Self::Out>, Error> {
        let Some(plain) = plain else { return Ok(None) };
        if !to.needs_tls() {
            return Ok(Some(Either::A(plain)));
        }
        let config = self.proven.get().cloned().map_or_else(|| self.config(), Ok)?;
        let host = to.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).or(Err(Error::Tls("bad host name")))?;
        let mut connection = ClientConnection::new(Arc::clone(&config), name)?;
        let mut socket = TransportAdapter::new(plain.boxed(), to.current_time.clone());
        socket.set_timeout(to.timeout);
        connection.complete_io(&mut socket)?;
        self.proven.get_or_init(|| config);
        let buffers =
            LazyBuffers::new(to.config.input_buffer_size(), to.config.output_buffer_size());
        Ok(Some(Either::B(TlsTransport { buffers, stream: StreamOwned::new(connection, socket) })))
    }
}

pub struct TlsTransport {
    buffers: LazyBuffers,
    stream: StreamOwned<ClientConnection, TransportAdapter>,
}

impl std::fmt::Debug for TlsTransport {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("TlsTransport")
    }
}

impl Transport for TlsTransport {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let length = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(length);
        Ok(length > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    provider: Arc<CryptoProvider>,
    /// `insecure_skip_verify`.
    skips: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.skips {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(leaf)?;
        let algorithms = self.provider.signature_verification_algorithms.all;
        let roots = &self.roots;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            roots,
            intermediates,
            now,
            algorithms,
        ) {
            // It is itself trusted, so it needs no issuer and may be a CA. Its dates are checked first.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::Other(_),
            )) if self.trusted.contains(leaf) => {}
            verdict => verdict?,
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.skips {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, leaf, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.skips {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, leaf, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
