//! `alloy-host doctor`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use alloy_host_diagnostic::report::Report;
use alloy_host_model::strings::duration;

use super::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Alloy's config, a file or a directory [default: the one that Alloy runs]
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
    /// Alloy's admin address, as IP:PORT [default: the one that Alloy listens on]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    admin: Option<SocketAddr>,
    /// Variables for the config's sys.env, over those of the running Alloy
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
    /// How long to watch counters that leave a doubt [default: a scrape interval and 10s, from 15s to 90s]
    #[arg(long, value_name = "DURATION", value_parser = window)]
    window: Option<Duration>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    #[cfg(target_os = "linux")]
    let address = alloy_host_delivery::subject::admin_address(text);
    #[cfg(not(target_os = "linux"))]
    let address = text.parse().ok();
    address.ok_or("expected an IP address and a port, such as 127.0.0.1:12345")
}

fn window(text: &str) -> Result<Duration, &'static str> {
    let nanoseconds = duration::parse(text).ok().and_then(|length| u64::try_from(length).ok());
    nanoseconds.map(Duration::from_nanos).ok_or("expected a duration, such as 30s or 2m")
}

#[cfg(not(target_os = "linux"))]
pub fn run(_args: &Args, _format: Format) -> Report {
    Report::findings(vec![crate::install::needs_linux()])
}

#[cfg(target_os = "linux")]
pub fn run(Args { config, admin, env_file, window }: &Args, _format: Format) -> Report {
    use alloy_host_delivery::subject::Request;
    use alloy_host_doctor as doctor;

    use super::install::taken_as_enabled;
    use crate::install::node::Node;

    let (config, env_file) = (config.clone(), env_file.clone());
    // The stored spec, if there is one, knows where the node's config is.
    let node = crate::install::check(&taken_as_enabled()).ok().map(|it| Node::observe(&it.spec));
    let request = Request {
        config,
        admin: *admin,
        env_file,
        window: *window,
        allowed_listeners: crate::install::allowed_listeners(),
    };
    doctor::doctor(&request, &|ports| node.iter().flat_map(|node| node.links(ports)).collect())
}
