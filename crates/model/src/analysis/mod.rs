//! Joins parsed files with the catalogue: who is who, what refers to what, and what is constant.
//!
//! It reports nothing and refuses nothing, so it serves half-written files too. What it can't know
//! is `None` or `Type::Any`.

mod block;
mod build;
mod calls;
mod component;
mod config;
pub mod cycles;
mod evaluate;
mod files;
pub mod fit;
mod mismatches;
mod modules;
mod operators;
mod pure;
mod value;

pub use block::{Attribute, Block};
pub use component::{Component, ComponentId, ComponentKind, Module, ModuleId, ModuleKind};
pub use config::{Config, EnvRead, Fault, FaultKind, Reference, Target};
pub use files::{File, Import};
pub use mismatches::Mismatch;
pub use value::{Kind, Member, Value};

use super::{Options, Source};

/// Analyses the sources as one config, and lends it to `read`.
pub fn analyse<R>(sources: &[Source], options: &Options, read: impl FnOnce(&Config) -> R) -> R {
    let arena = files::Arena::default();
    let files = files::load(sources, options, &arena);
    let mut config = Config::new(options, &files);
    modules::collect(&mut config);
    build::blocks(&mut config);
    config.mistyped = mismatches::mistyped(&config);
    read(&config)
}
