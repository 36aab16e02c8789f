//! What the unit lets Alloy do: no more than its config and its spec ask for.

use alloy_host_model::needs::{Needs, Privilege};
use serde::Serialize;

use crate::spec::Spec;
use crate::spec::value::{Grant, is_within};

/// The collectors that ask the kernel over netlink.
const NETLINK_COLLECTORS: [&str; 5] = ["ethtool", "network_route", "qdisc", "tcpstat", "wifi"];

const HOMES: [&str; 3] = ["/home", "/root", "/run/user"];
/// The service has its own of these.
const PRIVATE: [&str; 3] = ["/dev", "/tmp", "/var/tmp"];

const FIRST_UNPRIVILEGED_PORT: u16 = 1024;

/// Those that Alloy's manual lists for `beyla.ebpf` and `pyroscope.ebpf`, besides the two below.
const EBPF_CAPABILITIES: &str =
    "CAP_BPF CAP_CHECKPOINT_RESTORE CAP_NET_ADMIN CAP_NET_RAW CAP_SYS_RESOURCE CAP_SYSLOG";

#[derive(Serialize)]
pub struct Sandbox {
    reads_machine: bool,
    /// A path below a hidden home is mounted there.
    opens_home: bool,
    needs_netlink: bool,
    needs_clock: bool,
    needs_perf: bool,
    all_files: bool,
    processes: bool,
    ebpf: bool,
    capabilities: Vec<&'static str>,
}

impl Sandbox {
    pub fn new(spec: &Spec, needs: &Needs) -> Self {
        let collectors: Vec<_> = needs.collectors.iter().flatten().map(String::as_str).collect();
        let ebpf = spec.sandbox_allow.contains(&Grant::Ebpf);
        let allows = |grant| ebpf || spec.sandbox_allow.contains(&grant);
        let (all_files, processes) = (allows(Grant::AllFiles), allows(Grant::Processes));
        let uses = |privilege| needs.privileges.iter().any(|need| need.what == privilege);
        let needs_perf = ebpf || uses(Privilege::PerfEvents);
        let capabilities = [
            (needs_perf, "CAP_PERFMON"),
            (binds_low_port(spec, needs), "CAP_NET_BIND_SERVICE"),
            (uses(Privilege::RawSockets) && !ebpf, "CAP_NET_RAW"),
            (all_files, "CAP_DAC_READ_SEARCH"),
            (processes, "CAP_SYS_PTRACE"),
            (ebpf, EBPF_CAPABILITIES),
        ];
        let capabilities = capabilities.into_iter().filter(|(is_needed, _)| *is_needed);
        let mut paths = spec.read_paths.iter().chain(&spec.write_paths);
        Self {
            // Components that we have not read may need /proc, /home and the network's state too.
            reads_machine: needs.collectors.is_some() || needs.runs_unseen,
            opens_home: paths.any(|path| HOMES.iter().any(|home| is_within(path, home))),
            needs_netlink: ebpf
                || needs.runs_unseen
                || spec.has_flag("cluster.enabled")
                || collectors.iter().any(|name| NETLINK_COLLECTORS.contains(name)),
            needs_clock: needs.runs_unseen || collectors.contains(&"timex"),
            needs_perf,
            all_files,
            processes,
            ebpf,
            capabilities: capabilities.flat_map(|(_, names)| names.split(' ')).collect(),
        }
    }

    pub fn allows(&self, grant: Grant) -> bool {
        match grant {
            Grant::AllFiles => self.all_files,
            Grant::Processes => self.processes,
            Grant::Ebpf => self.ebpf,
        }
    }

    /// Unless `read_paths` or `write_paths` has it.
    pub fn hides(&self, path: &str) -> bool {
        let is_in = |directory: &&str| is_within(path, directory);
        PRIVATE.iter().any(is_in) || (!self.reads_machine && HOMES.iter().any(is_in))
    }

    /// Those of `read_paths` and `write_paths` that lie in a hidden directory.
    pub fn mounts(&self, spec: &Spec) -> Vec<String> {
        let paths = spec.read_paths.iter().chain(&spec.write_paths);
        paths.filter(|path| self.hides(path)).map(ToString::to_string).collect()
    }
}

/// Where a listener is known only at run time, `allow_listeners` says whether it may be such.
fn binds_low_port(spec: &Spec, needs: &Needs) -> bool {
    let is_low = |port: u16| (1..FIRST_UNPRIVILEGED_PORT).contains(&port);
    let named = spec.allowed_listeners().into_iter().filter(|it| is_low(it.port()));
    let mut ports = needs.listeners.iter().map(|need| need.what.port);
    let may_be_named = needs.runs_unseen || ports.clone().any(|port| port.is_none());
    ports.any(|port| port.is_some_and(is_low))
        || spec.listeners().any(|(_, own)| is_low(own.port()))
        || may_be_named && named.count() > 0
}
