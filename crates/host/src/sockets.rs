//! Listening sockets, as the kernel lists them.

use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};

use serde::Serialize;

use crate::process;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Listener {
    pub protocol: &'static str,
    pub address: SocketAddr,
    #[serde(skip)]
    pub uid: u32,
    #[serde(skip)]
    pub inode: u64,
}

impl Listener {
    pub fn is_loopback(&self) -> bool {
        self.address.ip().is_loopback()
    }

    /// Whether binding `wanted` would fail. `[::]` takes IPv4 too, and Go binds that for 0.0.0.0.
    pub fn blocks(&self, protocol: &str, wanted: SocketAddr) -> bool {
        let ip = self.address.ip();
        let covers =
            ip == wanted.ip() || (ip.is_unspecified() && (ip.is_ipv6() || wanted.is_ipv4()));
        (self.protocol, self.address.port()) == (protocol, wanted.port())
            && (covers || wanted.ip().is_unspecified())
    }

    pub fn holder(&self) -> String {
        let holds = |pid: &i32| {
            process::socket_inodes(*pid).is_some_and(|inodes| inodes.contains(&self.inode))
        };
        match process::all().find(holds) {
            Some(pid) => process::describe(pid),
            None => format!("a process of {}", crate::accounts::user_name(self.uid)),
        }
    }
}

/// Ports below this one need `CAP_NET_BIND_SERVICE`.
pub fn first_unprivileged_port() -> u16 {
    let setting = std::fs::read_to_string("/proc/sys/net/ipv4/ip_unprivileged_port_start");
    setting.ok().and_then(|port| port.trim().parse().ok()).unwrap_or(1024)
}

pub fn listeners() -> std::io::Result<Vec<Listener>> {
    // The kernel walks a whole hash table for each file, so they are read side by side.
    let tables = [("tcp", "tcp"), ("tcp6", "tcp"), ("udp", "udp"), ("udp6", "udp")];
    let mut all = std::thread::scope(|scope| {
        let start = |(file, protocol)| {
            std::thread::Builder::new().spawn_scoped(scope, move || table(file, protocol))
        };
        let mut all = Vec::new();
        for reader in tables.map(start) {
            all.extend(reader?.join().map_err(|_| std::io::ErrorKind::Other)??);
        }
        std::io::Result::Ok(all)
    })?;
    all.sort();
    Ok(all)
}

fn table(file: &str, protocol: &'static str) -> std::io::Result<Vec<Listener>> {
    let Some(file) = crate::files::if_present(std::fs::File::open(format!("/proc/net/{file}")))?
    else {
        return Ok(Vec::new());
    };
    let mut listeners = Vec::new();
    for line in BufReader::new(file).lines().skip(1) {
        match row(&line?, protocol) {
            Some(listener) => listeners.push(listener),
            // TCP's listeners come first, and a CDN node has very many connections after them.
            None if protocol == "tcp" => break,
            None => {}
        }
    }
    Ok(listeners)
}

fn row(line: &str, protocol: &'static str) -> Option<Listener> {
    let columns: Vec<_> = line.split_whitespace().collect();
    let listening = if protocol == "tcp" { "0A" } else { "07" };
    let [_, local, _, state, _, _, _, uid, _, inode, ..] = columns[..] else { return None };
    if state != listening {
        return None;
    }
    let address = address(local)?;
    Some(Listener { protocol, address, uid: uid.parse().ok()?, inode: inode.parse().ok()? })
}

fn address(column: &str) -> Option<SocketAddr> {
    let (ip, port) = column.split_once(':')?;
    // Each four bytes are printed as one number, in the machine's order.
    let words = hex::decode(ip).ok()?;
    let bytes: Vec<u8> = words
        .as_chunks()
        .0
        .iter()
        .flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes())
        .collect();
    let ip = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(four) => IpAddr::from(four),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?))
}

/// The user whose IPv4 connection on this host goes from `client` to `server`, while it is open.
pub fn client_uid(client: SocketAddr, server: SocketAddr) -> Option<u32> {
    const ESTABLISHED: &str = "01";
    let port = format!(":{:04X} ", client.port());
    let table = BufReader::new(std::fs::File::open("/proc/net/tcp").ok()?);
    table.lines().map_while(Result::ok).filter(|line| line.contains(&port)).find_map(|line| {
        let columns: Vec<_> = line.split_whitespace().collect();
        let [_, from, to, ESTABLISHED, _, _, _, uid, ..] = columns[..] else { return None };
        if (address(from)?, address(to)?) == (client, server) { uid.parse().ok() } else { None }
    })
}

/// The listeners of a service. Without the right to inspect its processes, all those of its user.
pub fn of_service(all: &[Listener], service: &crate::systemd::Service) -> Vec<Listener> {
    use std::os::unix::fs::MetadataExt;

    let Some(main) = service.pid else { return Vec::new() };
    if process::socket_inodes(main).is_none() {
        let uid = std::fs::metadata(format!("/proc/{main}")).map(|found| found.uid()).ok();
        return all.iter().filter(|listener| Some(listener.uid) == uid).copied().collect();
    }
    let inodes: Vec<_> =
        service.processes().into_iter().filter_map(process::socket_inodes).flatten().collect();
    all.iter().filter(|listener| inodes.contains(&listener.inode)).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_that_we_open_is_listed_with_its_address() {
        let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let ours = process::socket_inodes(std::process::id().cast_signed()).unwrap();

        let listed = listeners().unwrap();

        for wanted in [("tcp", tcp.local_addr().unwrap()), ("udp", udp.local_addr().unwrap())] {
            let found =
                listed.iter().find(|found| (found.protocol, found.address) == wanted).unwrap();
            assert!(found.is_loopback() && ours.contains(&found.inode));
        }
    }

    #[test]
    fn a_wildcard_blocks_loopback_and_another_address_does_not() {
        let blocks = |held: &str, wanted: &str| {
            Listener { protocol: "tcp", address: held.parse().unwrap(), uid: 0, inode: 0 }
                .blocks("tcp", wanted.parse().unwrap())
        };
        assert!(blocks("0.0.0.0:4317", "127.0.0.1:4317") && blocks("[::]:4317", "127.0.0.1:4317"));
        assert!(
            !blocks("127.0.0.2:4317", "127.0.0.1:4317") && !blocks("0.0.0.0:4317", "[::1]:4317")
        );
    }
}
