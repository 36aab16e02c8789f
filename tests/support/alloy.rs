//! The real Alloy, outside a test host.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// The binary that `scripts/alloy` gives. Once it is cached, this needs no root.
pub fn alloy_binary() -> &'static Path {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    BINARY.get_or_init(|| crate::script("scripts/alloy", &[])["binary"].as_str().unwrap().into())
}

/// A command whose network is a loopback of its own. It dies with the thread that starts it.
pub fn without_network(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig=KILL", "unshare", "--net"]);
    if !nix::unistd::geteuid().is_root() {
        command.arg("--map-root-user");
    }
    command.args(["sh", "-c", r#"/bin/ip link set lo up && exec "$@""#, "sh"]).arg(program);
    command
}
