//! Plain http through a proxy. As Alloy does, we send the proxy the whole request. ureq can only ask
//! for a tunnel, and proxies often open one to port 443 alone.

use std::io::Write;

use alloy_host_diagnostic::secret::basic_auth;
use percent_encoding::percent_decode_str;
use ureq::http::header::{HOST, PROXY_AUTHORIZATION};
use ureq::http::{Request, Uri};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, NextTimeout, Transport, TransportAdapter,
};
use ureq::{Error, Proxy};

#[derive(Clone, Debug)]
pub struct Forwarding {
    proxy: Proxy,
    /// The backend's host and port.
    target: String,
}

impl Forwarding {
    pub fn new(proxy: Proxy, url: &Uri) -> Self {
        Self { proxy, target: host_and_port(url) }
    }

    /// Addresses the request to the proxy. The transport puts the backend's name back in its first line.
    pub fn readdress<B>(&self, request: &mut Request<B>) -> Option<()> {
        let (proxy, path) = (self.proxy.uri(), request.uri().path_and_query()?);
        let uri = format!("{}://{}{path}", proxy.scheme_str()?, host_and_port(proxy));
        *request.uri_mut() = uri.parse().ok()?;
        request.headers_mut().insert(HOST, self.target.parse().ok()?);
        if let Some(user) = self.proxy.username() {
            let [user, password] = [user, self.proxy.password().unwrap_or_default()]
                .map(|text| percent_decode_str(text).decode_utf8_lossy());
            let login = basic_auth(&user, &password).expose().parse().ok()?;
            request.headers_mut().insert(PROXY_AUTHORIZATION, login);
        }
        Some(())
    }
}

fn host_and_port(uri: &Uri) -> String {
    let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", uri.host().unwrap_or_default())
}

#[derive(Debug)]
pub struct ForwardingConnector(pub Option<Forwarding>);

impl<In: Transport> Connector<In> for ForwardingConnector {
    type Out = Either<In, ToProxy<In>>;

    fn connect(
        &self,
        to: &ConnectionDetails,
        inner: Option<In>,
    ) -> Result<Option<Self::Out>, Error> {
        Ok(inner.map(|inner| match &self.0 {
            None => Either::A(inner),
            Some(Forwarding { target, .. }) => Either::B(ToProxy {
                is_tls: inner.is_tls(),
                inner: TransportAdapter::new(inner, to.current_time.clone()),
                origin: format!("http://{target}"),
                is_between_requests: true,
            }),
        }))
    }
}

pub struct ToProxy<In: Transport> {
    inner: TransportAdapter<In>,
    is_tls: bool,
    origin: String,
    is_between_requests: bool,
}

impl<In: Transport> std::fmt::Debug for ToProxy<In> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("ToProxy")
    }
}

impl<In: Transport> Transport for ToProxy<In> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.get_mut().buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        if !std::mem::take(&mut self.is_between_requests) {
            return self.inner.get_mut().transmit_output(amount, timeout);
        }
        let mut head = self.buffers().output()[..amount].to_vec();
        let path = head.iter().position(|byte| *byte == b'/').unwrap_or_default();
        head.splice(path..path, self.origin.bytes());
        self.inner.set_timeout(timeout);
        Ok(self.inner.write_all(&head)?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.is_between_requests = true;
        self.inner.get_mut().await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.inner.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        self.is_tls
    }
}
