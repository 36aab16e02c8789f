//! All that reads or changes the machine. It decides nothing.

pub mod accounts;
pub mod admin;
pub mod command;
pub mod download;
#[path = "package/dpkg.rs"]
pub mod dpkg;
pub mod fault;
pub mod files;
pub mod http;
pub mod lock;
pub mod machine;
pub mod private_file;
pub mod process;
pub mod progress;
#[path = "package/dpkg_repack.rs"]
pub mod repack;
pub mod signals;
pub mod sockets;
pub mod systemd;
pub mod tree;
