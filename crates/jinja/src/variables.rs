//! The variables that a template is given.

use std::rc::Rc;

use rustc_hash::FxHashMap;

/// A variable's value, as a file has it.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Text that may itself hold Jinja.
    Template(Rc<str>),
    /// Text that is never rendered, as under Ansible's `!unsafe`.
    Text(Rc<str>),
    /// A value that is set and is not empty. Nothing else is known of it, so it can never show.
    Secret,
    Unknown,
    List(Vec<Data>),
    Map(Vec<(Data, Data)>),
}

/// A variable that is not here is unknown. It is not undefined, as Ansible may have it from a fact.
pub type Variables = FxHashMap<String, Rc<Data>>;
