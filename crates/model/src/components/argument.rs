//! Arguments that name a file, an address to call, or an address to listen on.

use crate::flow::Protocol;

/// Stands for every block, and for the component itself.
const ANY_BLOCK: &str = "*";

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    /// The block that holds it, or nothing for the component.
    pub block: &'static str,
    pub name: &'static str,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    File(Usage),
    Directory(Usage),
    /// Where the kernel's own files or a device are. Privileges decide whether they can be read.
    KernelPath,
    /// Where a sink sends its data.
    Destination(Api),
    /// Any other server that the component calls.
    Server,
    /// It looks like a path or an address, but Alloy needs no file and calls no server there.
    Other,
}

/// What a component does with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// The component fails without it. A reload that leaves the component as it is does not read
    /// it again, so only a restart is sure to take up a change.
    Required,
    /// The component fails without it, and takes up a change by itself.
    Followed,
    /// It holds data, and may appear later.
    Watched,
    Written,
    /// An address that names a Unix socket if it starts with `unix://`.
    Socket,
}

/// What a sink speaks to its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    RemoteWrite,
    Loki,
    Pyroscope,
    OtlpGrpc,
    OtlpHttp,
    /// One that alloy-host does not speak, such as Kafka's or a vendor's.
    Other,
}

impl Argument {
    pub(super) const fn own(name: &'static str, meaning: Meaning) -> Self {
        Self { block: "", name, meaning }
    }

    pub(super) const fn within(self, block: &'static str) -> Self {
        Self { block, ..self }
    }

    pub(super) const fn anywhere(self) -> Self {
        self.within(ANY_BLOCK)
    }

    pub(super) fn is(&self, block: &str, name: &str) -> bool {
        self.name == name && (self.block == block || self.block == ANY_BLOCK)
    }
}

/// Where a component listens.
#[derive(Clone, Copy, Debug)]
pub struct ListenArgument {
    /// The block that holds the argument, or nothing for the component.
    pub block: &'static str,
    pub argument: &'static str,
    /// It is empty if there is no default.
    pub default: &'static str,
    pub protocol: Protocol,
    /// It listens even if its block is not written, and has its port in `listen_port`.
    pub always: bool,
}
