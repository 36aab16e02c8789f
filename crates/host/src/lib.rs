//! All that reads or changes the machine. It decides nothing.

#![cfg(target_os = "linux")]

pub mod access;
pub mod accounts;
pub mod arch;
pub mod command;
pub mod download;
pub mod fault;
pub mod files;
pub mod glob;
pub mod http;
pub mod identity;
pub mod lock;
pub mod machine;
pub mod mounts;
pub mod package;
pub mod postgres;
pub mod private_file;
pub mod process;
pub mod progress;
pub mod selinux;
pub mod signals;
pub mod sockets;
pub mod systemd;
pub mod threads;
pub mod tree;
