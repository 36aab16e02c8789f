//! What the name under the cursor is.

use alloy_host_model::{Block, Component, Config, Reference, Target};
use alloy_host_syntax::Location;
use lsp_types::{Hover, HoverContents, MarkupContent};

use super::describe;
use super::workspace::OpenConfig;

pub fn hover(open: &OpenConfig, offset: u32) -> Option<Hover> {
    let is_here = |at: Location| at.file == open.file() && at.span.contains(offset);
    let (at, text) = open.analyse(|config| {
        if let Some(block) = config.blocks().find(|block| is_here(block.span())) {
            return Some((block.span(), of_block(block)?));
        }
        if let Some(attribute) =
            config.attributes().find(|attribute| is_here(attribute.name_span()))
        {
            return Some((attribute.name_span(), of_member(attribute.block(), attribute.name())?));
        }
        let reference = config.references().iter().find(|reference| is_here(reference.at))?;
        Some((reference.at, of_reference(config, reference)?))
    })?;
    let range = Some(open.positions(open.current).range(at.span));
    Some(Hover { contents: HoverContents::Markup(text), range })
}

fn of_block(block: Block) -> Option<MarkupContent> {
    match block.parent() {
        Some(parent) => of_member(parent, block.name()),
        None => of_component(block.component()),
    }
}

fn of_component(component: Component) -> Option<MarkupContent> {
    let built_in = component.entry().map(describe::entry);
    built_in.or_else(|| component.declaration().or(component.body()).map(describe::declare))
}

fn of_member(block: Block, name: &str) -> Option<MarkupContent> {
    let component = block.component();
    if let Some(body) = component.declaration() {
        return body.find("argument", name).map(describe::argument);
    }
    Some(describe::field(block, block.schema()?.field(name)?))
}

fn of_reference(config: &Config, reference: &Reference) -> Option<MarkupContent> {
    let (component, export) = match reference.target {
        Target::Component { id, export } => (config.component(id), export),
        Target::Function(function) => return Some(describe::function(function)),
        Target::Variable | Target::Unresolved => return None,
    };
    if component.builtin() == "argument" {
        return Some(describe::argument(component));
    }
    let exports = describe::exports(component);
    match exports.iter().find(|(name, _)| Some(*name) == export.map(|export| export.text)) {
        Some((name, ty)) => Some(describe::export(component, name, *ty)),
        None => of_component(component),
    }
}
