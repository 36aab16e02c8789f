//! What a config means. It reports nothing, and knows neither the linter nor the installer.
//!
//! Sources are parsed, and `analysis` joins them with the `catalogue` into one [`Config`]. `flow`
//! follows the data through it, and `needs` says what it asks of a host. Both read the table in
//! `components`, which says what each component is.

pub mod analysis;
pub mod catalogue;
pub mod components;
pub mod exposition;
pub mod flow;
/// No file in this folder is edited by hand. docs/catalogue.md says what writes each.
mod generated {
    #[rustfmt::skip]
    pub mod catalogue;
    #[rustfmt::skip]
    pub mod labels;
    #[rustfmt::skip]
    pub mod lists;
    pub mod observed;
    #[rustfmt::skip]
    pub mod yaml;
}
pub mod history;
pub mod load;
pub mod needs;
mod options;
mod signal;
pub mod strings;
pub mod surroundings;
pub mod yaml;

pub use analysis::{
    Attribute, Block, Component, ComponentId, ComponentKind, Config, Kind, Module, ModuleId,
    ModuleKind, Reference, Target, Value, analyse,
};
pub use options::{AlloyVersion, Caller, Options, Policy};
pub use signal::Signal;

#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// A path, if `module_path` is to mean its directory.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { name, bytes: bytes.as_ref() }
    }
}
