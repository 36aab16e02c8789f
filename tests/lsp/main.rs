//! The language server, through a real editor and through the bare protocol.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod neovim;
mod protocol;
