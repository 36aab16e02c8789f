//! A run of components that ends in a sink, built from the sink backwards.

use crate::block::Block;

/// Components to put before a sink. With nothing to do there are none, and `input` is the sink.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Section {
    /// What sources forward to.
    pub input: String,
    /// Whole blocks, each followed by a blank line.
    pub text: String,
}

impl Section {
    pub fn sink(input: &str) -> Self {
        Self { input: input.to_owned(), text: String::new() }
    }

    /// Puts a component in front, unless it has nothing to do.
    pub(crate) fn behind(self, component: &str, label: &str, work: Vec<Block>) -> Self {
        if work.is_empty() { self } else { self.through(component, label, work) }
    }

    pub(crate) fn through(self, component: &str, label: &str, work: Vec<Block>) -> Self {
        let next = format!("[{}]", self.input);
        let block = Block::new(&format!("{component} \"{label}\""));
        let (block, export) = if component.starts_with("otelcol.") {
            let output = Block::new("output").set("metrics", &next).set("logs", &next);
            let block = block.text("error_mode", "ignore").with(work);
            (block.with([output.set("traces", &next)]), "input")
        } else {
            (block.set("forward_to", next).with(work), "receiver")
        };
        Self {
            input: format!("{component}.{label}.{export}"),
            text: format!("{block}\n{}", self.text),
        }
    }
}

/// A `<signal>_<kind>` block of OTTL, if there is any. Each of `ottl` is an Alloy expression.
pub(crate) fn ottl_block(
    signal: &str,
    kind: &'static str,
    context: &str,
    ottl: &[String],
) -> Option<Block> {
    let block = Block::new(&format!("{signal}_{kind}")).text("context", context);
    (!ottl.is_empty()).then(|| block.list(kind, ottl))
}
