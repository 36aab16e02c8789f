//! Starts the spool, and stops it.

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use alloy_host_backend::route::Sources;
use alloy_host_desired::spool::{SETTINGS_FORMAT, Settings};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_host::files;
use anyhow::{Context, Result, ensure};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;

use crate::outbox::Outbox;
use crate::queue::Queue;
use crate::quota::Quota;
use crate::report::Report;
use crate::sender::Sender;
use crate::uploader::Uploader;
use crate::{Backoff, Destination, server};

/// How long a stop waits for the requests in flight. One that takes longer is sent again later.
const STOP_TIME: Duration = Duration::from_secs(3);

pub struct Spool {
    pub(crate) sender: String,
    routed: Vec<Destination>,
    /// In the order of `Destination::ALL`.
    outboxes: Vec<Arc<Outbox>>,
    quota: Arc<Quota>,
}

pub fn read_settings(path: &str) -> Result<Settings> {
    let text = files::text(path).with_context(|| format!("can't read {path}"))?;
    // The parser's own message would quote the file.
    let settings: Settings = toml::from_str(&text).ok().with_context(|| {
        format!("{path} is not a valid settings file: run `alloy-host apply` to write it again")
    })?;
    ensure!(settings.format <= SETTINGS_FORMAT, "a newer alloy-host has written {path}");
    Ok(settings)
}

/// Runs the spool as its unit does: on systemd's socket, with systemd's variables and credentials.
pub fn run_service(settings: &str, directory: &Path) -> Result<()> {
    let listener = listenfd::ListenFd::from_env().take_tcp_listener(0)?;
    let listener = listener.context("it was given no socket, so systemd did not start it")?;
    let variable = |name: &str| std::env::var(name).ok().map(Secret::new);
    let credentials = std::env::var("CREDENTIALS_DIRECTORY").ok();
    let sources = Sources { variable: &variable, credentials: credentials.as_deref() };
    let spool = Spool::open(&read_settings(settings)?, directory, sources)?;
    spool.run(listener, Backoff::default(), async {
        match signal(SignalKind::terminate()) {
            Ok(mut asked) => drop(asked.recv().await),
            // The signal then ends the process at once, which loses nothing either.
            Err(_) => std::future::pending().await,
        }
    })
}

impl Spool {
    pub fn open(settings: &Settings, directory: &Path, sources: Sources) -> Result<Self> {
        server::check_identification(&settings.sender)?;
        let quota = Arc::new(Quota::new(directory.to_owned(), u64::from(settings.size_mb) << 20));
        let route = |to: Destination| settings.routes.get(&to.sink());
        let mut outboxes = Vec::new();
        for to in Destination::ALL {
            let queue = Queue::open(directory.join(to.name()))
                .with_context(|| format!("can't open the queue {}", to.name()))?;
            let uploader = Uploader::new(to, route(to), sources);
            outboxes.push(Arc::new(Outbox::new(to, queue, uploader, Arc::clone(&quota))));
        }
        let routed = Destination::ALL.into_iter().filter(|to| route(*to).is_some()).collect();
        Ok(Self { sender: settings.sender.clone(), routed, outboxes, quota })
    }

    /// Serves until `stop` completes, and returns soon after.
    pub fn run(self, listener: TcpListener, backoff: Backoff, stop: impl Future) -> Result<()> {
        let spool = Arc::new(self);
        let mut senders = Vec::new();
        for outbox in spool.routed.iter().map(|to| Arc::clone(spool.outbox(*to))) {
            let named = thread::Builder::new().name(outbox.to.name().into());
            senders.push(named.spawn(move || Sender::new(&outbox, backoff).run())?);
        }
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ended = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let graceful = GracefulShutdown::new();
            tokio::select! {
                biased;
                _ = stop => {}
                () = server::serve(&spool, &listener, &graceful) => {}
            }
            spool.outboxes.iter().for_each(|outbox| outbox.stop());
            let sent = spawn_blocking(|| senders.into_iter().for_each(|it| drop(it.join())));
            let both = async { tokio::join!(graceful.shutdown(), sent) };
            let _ = tokio::time::timeout(STOP_TIME, both).await;
            Ok(())
        });
        runtime.shutdown_background();
        ended
    }

    pub(crate) fn outbox(&self, to: Destination) -> &Arc<Outbox> {
        &self.outboxes[to as usize]
    }

    pub(crate) fn report(&self) -> Report {
        let stats = self.outboxes.iter().map(|outbox| (outbox.to, outbox.stats()));
        Report::new(stats, &self.routed, Some((self.quota.size(), self.quota.limit)))
    }
}
