//! The kind of host that a test runs on.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Debian12,
    Debian13,
    /// Debian 12 with its real rpm, and no dpkg.
    Rpm,
    /// Debian 12 with nginx, PostgreSQL, Redis and node_exporter, all disabled.
    Services,
    /// As `Rpm`, with dnf and zypper.
    RpmServices,
}

thread_local! {
    static CURRENT: Cell<System> = const { Cell::new(System::Debian12) };
}

impl System {
    /// From here on, this test's hosts are of this kind, and its packages in their format.
    pub fn select(self) {
        CURRENT.set(self);
    }

    pub fn current() -> Self {
        CURRENT.get()
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Debian12 => "debian-12",
            Self::Debian13 => "debian-13",
            Self::Rpm => "rpm",
            Self::Services => "services",
            Self::RpmServices => "rpm-services",
        }
    }
}
