//! What runs on the host. Asking takes most of a no-change run, so other work goes on meanwhile.

use std::thread::{self, Scope, ScopedJoinHandle};

use anyhow::{Context, Result, anyhow};

use crate::host::machine;
use crate::host::sockets::{self, Listener};
use crate::host::systemd::{self, Service};

/// The answers, which are on their way.
pub struct Running<'scope> {
    service: ScopedJoinHandle<'scope, Result<Service>>,
    listeners: ScopedJoinHandle<'scope, std::io::Result<Vec<Listener>>>,
}

impl<'scope> Running<'scope> {
    pub fn ask(scope: &'scope Scope<'scope, '_>) -> Result<Self> {
        let service = thread::Builder::new().spawn_scoped(scope, || show(systemd::ALLOY))?;
        let listeners = thread::Builder::new().spawn_scoped(scope, sockets::listeners)?;
        Ok(Self { service, listeners })
    }

    /// Alloy's service, and every listener of the host.
    pub fn wait(self) -> Result<(Service, Vec<Listener>)> {
        let lost = |_| anyhow!("a thread ended early");
        let service = self.service.join().map_err(lost)??;
        Ok((service, self.listeners.join().map_err(lost)?.context("can't list the sockets")?))
    }
}

pub fn show(unit: &str) -> Result<Service> {
    match systemd::show(unit) {
        // Without D-Bus only root can ask.
        Err(_) if !machine::is_root() => Ok(Service::default()),
        shown => shown,
    }
}
