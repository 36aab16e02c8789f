//! The spool's HTTP side. Alloy may post to it, and any user of the host may read its statistics.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use alloy_host_host::{accounts, sockets};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::outbox::Outbox;
use crate::payload::{HEADERS, MAX_BODY};
use crate::{Destination, Spool, metrics, report};

/// Other users get few connections and little time, so that they can't crowd Alloy out.
const MAX_OTHER_CONNECTIONS: usize = 32;
const OTHER_CONNECTION_TIME: Duration = Duration::from_secs(5);
const BODY_TIME: Duration = Duration::from_secs(10);
const READ_BUFFER: usize = 64 << 10;

type Reply = Response<Full<Bytes>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Peer {
    Alloy,
    Other,
    /// The connection was not in the kernel's list, which can happen while the list changes.
    Unknown,
}

/// Accepts connections until the future is dropped.
pub async fn serve(spool: &Arc<Spool>, listener: &TcpListener, graceful: &GracefulShutdown) {
    let other_connections = Arc::new(Semaphore::new(MAX_OTHER_CONNECTIONS));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let peer = identify(&stream, &spool.sender).await;
        let permit = match peer {
            Peer::Alloy => None,
            Peer::Other | Peer::Unknown => match Arc::clone(&other_connections).try_acquire_owned()
            {
                Ok(permit) => Some(permit),
                Err(_) => continue,
            },
        };
        let spool = Arc::clone(spool);
        let service = service_fn(move |request| {
            let spool = Arc::clone(&spool);
            async move { Ok::<_, Infallible>(answer(spool, peer, request).await) }
        });
        let mut builder = http1::Builder::new();
        builder.keep_alive(peer == Peer::Alloy).max_buf_size(READ_BUFFER);
        let connection = graceful.watch(builder.serve_connection(TokioIo::new(stream), service));
        tokio::spawn(async move {
            let limit = if permit.is_some() { OTHER_CONNECTION_TIME } else { Duration::MAX };
            // A client that hangs up got no acknowledgement, so the error needs no handling.
            let _ = timeout(limit, connection).await;
            drop(permit);
        });
    }
}

/// The kernel knows which user owns each connection, so Alloy needs no password.
async fn identify(stream: &TcpStream, sender: &str) -> Peer {
    let (Ok(client), Ok(server)) = (stream.peer_addr(), stream.local_addr()) else {
        return Peer::Unknown;
    };
    let sender = sender.to_owned();
    let look = move || match (sockets::client_uid(client, server), accounts::uid(&sender)) {
        (Some(uid), Ok(alloys)) if uid == alloys => Peer::Alloy,
        (Some(_), Ok(_)) => Peer::Other,
        _ => Peer::Unknown,
    };
    spawn_blocking(look).await.unwrap_or(Peer::Unknown)
}

/// A spool that can't tell Alloy from others would turn it away for ever, and seem healthy.
pub fn check_identification(sender: &str) -> anyhow::Result<()> {
    accounts::uid(sender)?;
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let client = std::net::TcpStream::connect(listener.local_addr()?)?;
    let (from, to) = (client.local_addr()?, listener.local_addr()?);
    let is_listed = (0..3).any(|_| sockets::client_uid(from, to).is_some());
    anyhow::ensure!(is_listed, "/proc/net/tcp does not show whose each connection is");
    Ok(())
}

async fn answer(spool: Arc<Spool>, peer: Peer, request: Request<Incoming>) -> Reply {
    let path = request.uri().path();
    if request.method() == Method::GET {
        let (kind, write): (_, fn(&report::Report) -> String) = match path {
            report::PATH => ("application/json", |it| serde_json::json!(it).to_string()),
            "/metrics" => ("text/plain; version=0.0.4", metrics::text),
            _ => return reply(StatusCode::NOT_FOUND, "there is no such page"),
        };
        let text = spawn_blocking(move || write(&spool.report())).await.unwrap_or_default();
        let mut page = Response::new(Full::from(text));
        page.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
        return page;
    }
    match (Destination::at("", path), peer) {
        (Some(to), Peer::Alloy) if request.method() == Method::POST => {
            take(Arc::clone(spool.outbox(to)), request).await
        }
        (_, Peer::Alloy) => reply(StatusCode::NOT_FOUND, "there is no such endpoint"),
        (_, Peer::Other) => reply(StatusCode::FORBIDDEN, "only Alloy's user may send here"),
        (_, Peer::Unknown) => reply(StatusCode::SERVICE_UNAVAILABLE, "the sender is not known"),
    }
}

/// Each of Alloy's sinks tries again after a 503.
async fn take(outbox: Arc<Outbox>, request: Request<Incoming>) -> Reply {
    let intake = Arc::clone(&outbox.intake).lock_owned().await;
    let (head, body) = request.into_parts();
    let header = |name: &str| Some((name.into(), head.headers.get(name)?.to_str().ok()?.into()));
    let headers: BTreeMap<String, String> = HEADERS.into_iter().filter_map(header).collect();
    let body = match timeout(BODY_TIME, Limited::new(body, MAX_BODY).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            let _ = spawn_blocking(move || outbox.refuse_as_too_large()).await;
            return reply(StatusCode::PAYLOAD_TOO_LARGE, "the request is over 32 MiB");
        }
        _ => {
            let mut cut =
                reply(StatusCode::SERVICE_UNAVAILABLE, "the request did not arrive whole");
            cut.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            return cut;
        }
    };
    // The lock is held until the work is done, even if Alloy hangs up meanwhile.
    let accept = move || {
        let _intake = intake;
        outbox.accept(headers, body)
    };
    match spawn_blocking(accept).await {
        Ok(true) => reply(StatusCode::OK, ""),
        _ => reply(StatusCode::SERVICE_UNAVAILABLE, "the spool has no room"),
    }
}

fn reply(status: StatusCode, text: &'static str) -> Reply {
    let mut reply = Response::new(Full::from(text));
    *reply.status_mut() = status;
    reply
}
