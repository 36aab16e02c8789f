//! Pairs each block with its schema, and evaluates its attributes.

use alloy_host_syntax as syntax;

use super::block::{AttributeData, BlockData};
use super::component::ComponentData;
use super::evaluate::Evaluator;
use super::{ComponentId, ComponentKind, Config, ModuleId, ModuleKind, cycles};
use crate::catalogue::Schema;

pub(super) fn blocks(config: &mut Config) {
    // Usual configs have about this many of each, so the tables seldom grow.
    let bytes: usize = config.files().iter().map(|file| file.tree.text.len()).sum();
    config.blocks.reserve(bytes / 64 + 4);
    config.attributes.reserve(bytes / 40 + 4);
    config.references.reserve(config.components.len() * 2);

    if config.modules.len() == 1 {
        return build_module(config, ModuleId::ROOT);
    }
    let mut order = Vec::with_capacity(config.modules.len());
    cycles::groups(
        config.modules.len(),
        |module| needs(config, module),
        |group| order.extend(group),
    );
    order.into_iter().for_each(|module: usize| build_module(config, ModuleId(module as u32)));
}

/// The modules that must be built first, for the types of the exports that this one can read.
fn needs<'c>(config: &'c Config, module: usize) -> impl Iterator<Item = usize> + 'c {
    let data = &config.modules[module];
    let used = data.components.clone().filter_map(|id| match config.components[id as usize].kind {
        ComponentKind::Custom(body) => body,
        _ => None,
    });
    let is_template = matches!(data.kind, ModuleKind::Template(_));
    let around = if is_template { config.parent_of(ModuleId(module as u32)) } else { None };
    used.chain(around).map(|id| id.0 as usize)
}

fn build_module(config: &mut Config, module: ModuleId) {
    for id in config.modules[module.0 as usize].components.clone().map(ComponentId) {
        let ComponentData { kind, syntax, file, .. } = config.components[id.index()];
        let known = match kind {
            ComponentKind::Builtin(entry) => Some((entry.name, entry.schema)),
            _ => None,
        };
        let (block, first) = (config.blocks.len() as u32, config.references.len() as u32);
        build_block(&mut Evaluator { config, module, component: id, file }, syntax, known, None);
        let references = first..config.references.len() as u32;
        let built = &mut config.components[id.index()];
        (built.block, built.references) = (block, references);
        if let ("export", Some(last)) = (built.builtin, config.attributes.last())
            && (last.block, last.name) == (block, "value")
        {
            built.exported = last.value.ty();
        }
    }
}

fn build_block<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    syntax: &'a syntax::Block<'a>,
    known: Option<(&'static str, &'static Schema)>,
    parent: Option<u32>,
) {
    let (name, schema) = known.unzip();
    let (name, block) =
        (name.unwrap_or(syntax.name.as_str()), evaluator.config.blocks.len() as u32);
    let (mut written, mut may_repeat) = (0, schema.is_none());
    let mut field_of = |name: &str| {
        let (bit, field) = schema?.bit_of(name)?;
        may_repeat |= written & bit != 0 && !field.repeats();
        written |= bit;
        Some(field)
    };
    // What a declare or a template holds is a module of its own.
    let is_declare = parent.is_none() && name == "declare";
    let is_foreach = parent.is_none() && name == "foreach";

    let first = evaluator.config.attributes.len() as u32;
    for syntax in syntax.attributes() {
        if is_declare {
            break;
        }
        let (name, first) = (syntax.name.text, evaluator.config.references.len() as u32);
        let value = evaluator.value(&syntax.value);
        let references = first..evaluator.config.references.len() as u32;
        let field = field_of(name);
        // Many rules compare names, and the catalogue's copy stays in the processor's cache.
        let name = field.map_or(name, |field| field.name);
        let data = AttributeData { name, syntax, field, block, references, value };
        evaluator.config.attributes.push(data);
    }
    let attributes = first..evaluator.config.attributes.len() as u32;
    let (file, component) = (evaluator.file, evaluator.component);
    let data = BlockData {
        name,
        syntax,
        schema,
        file,
        component,
        parent,
        attributes,
        descendants: 0..0,
        written: 0,
        may_repeat: false,
    };
    evaluator.config.blocks.push(data);

    for child in syntax.blocks() {
        let is_in_module = is_declare || (is_foreach && child.name.as_str() == "template");
        if !is_in_module {
            let known =
                field_of(child.name.as_str()).and_then(|field| Some((field.name, field.schema()?)));
            build_block(evaluator, child, known, Some(block));
        }
    }
    let end = evaluator.config.blocks.len() as u32;
    let built = &mut evaluator.config.blocks[block as usize];
    (built.descendants, built.written, built.may_repeat) = (block + 1..end, written, may_repeat);
    let facts = schema.map_or(&[][..], Schema::facts).iter().filter(|fact| fact.may_fail(written));
    evaluator.config.facts.extend(facts.map(|fact| (block, fact)));
}
