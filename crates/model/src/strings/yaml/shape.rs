//! What a Go type takes when YAML is decoded into it.

pub enum Shape {
    Any,
    /// Any scalar.
    Text,
    Bool,
    Number,
    Unsigned,
    /// A text such as `5s`, or a count of nanoseconds.
    Duration,
    Regex,
    List(&'static Shape),
    Map(&'static Shape),
    Struct(&'static Struct),
}

pub struct Struct {
    /// As in `snmp_exporter.Auth`.
    pub id: &'static str,
    pub fields: &'static [(&'static str, Shape)],
}
