//! Where each label is defined and used: definitions, references and renaming.

use alloy_host_lint::driver::inputs::Kind;
use alloy_host_model::{
    Component, ComponentId, ComponentKind, Config, Reference, Target, catalogue,
};
use alloy_host_syntax::{Location, Span, is_identifier};
use lsp_types::{PrepareRenameResponse, TextEdit, WorkspaceEdit};

use super::workspace::OpenConfig;

const IMPORTS: [&str; 4] = ["import.file", "import.git", "import.http", "import.string"];

/// One spelling of a block's label. A `declare`, an `import`, an `argument` and an `export` are
/// such blocks too.
#[derive(Clone, Copy)]
struct Mention {
    of: ComponentId,
    at: Location,
    /// What the cursor may be on instead: the block's header, or the whole reference.
    around: Span,
    defines: bool,
}

impl Mention {
    fn usage(of: ComponentId, at: Location, around: Span) -> Self {
        Self { of, at, around, defines: false }
    }
}

fn mentions(config: &Config) -> Vec<Mention> {
    let mut found = Vec::new();
    for component in config.all_components() {
        if let Some(label) = component.syntax().label {
            let quote = u32::from(label.span.range().len() > label.text.len());
            let start = label.span.start + quote;
            let at = component.span().with(Span { start, end: start + label.text.len() as u32 });
            found.push(Mention {
                of: component.id,
                at,
                around: component.span().span,
                defines: true,
            });
        }
        in_custom_component(component, &mut found);
    }
    config.references().iter().for_each(|reference| in_reference(config, reference, &mut found));
    found
}

/// A custom component's name mentions a declare and maybe an import. Its attributes mention
/// arguments.
fn in_custom_component(component: Component, found: &mut Vec<Mention>) {
    if !matches!(component.kind(), ComponentKind::Custom(_) | ComponentKind::Undeclared(_)) {
        return;
    }
    let mut mention = |of: Option<Component>, span| {
        found.extend(of.map(|of| Mention::usage(of.id, component.span().with(span), span)));
    };
    let name: Vec<_> = component.syntax().name.segments().collect();
    if let [namespace, _, ..] = name[..] {
        let scopes = std::iter::successors(Some(component.module()), |module| module.parent());
        let mut imports = scopes.flat_map(|scope| {
            IMPORTS.into_iter().filter_map(move |kind| scope.find(kind, namespace.text))
        });
        mention(imports.next(), namespace.span);
    }
    let (Some(body), Some(last)) = (component.declaration(), name.last()) else { return };
    mention(body.owner(), last.span);
    for attribute in component.attributes() {
        mention(body.find("argument", attribute.name()), attribute.name_span().span);
    }
}

/// `ns.declare.label.export` mentions up to four labels.
fn in_reference(config: &Config, reference: &Reference, found: &mut Vec<Mention>) {
    let Target::Component { id, export } = reference.target else { return };
    let component = config.component(id);
    let usage = |of, span| Mention::usage(of, reference.at.with(span), span);
    let mut segments = reference.path.segments();
    let mut in_name = Vec::new();
    in_custom_component(component, &mut in_name);
    for (defined, used) in component.syntax().name.segments().zip(segments.by_ref()) {
        let same = in_name.iter().find(|mention| mention.at.span == defined.span);
        found.extend(same.map(|mention| usage(mention.of, used.span)));
    }
    if let Some(label) = segments.next().filter(|label| label.text == component.label()) {
        found.push(Mention { around: reference.path.span, ..usage(id, label.span) });
    }
    if let (Some(body), Some(export)) = (component.declaration(), export) {
        found.extend(body.find("export", export.text).map(|block| usage(block.id, export.span)));
    }
}

/// The mention under the cursor, and all of the same label.
fn at_cursor(config: &Config, file: u32, offset: u32) -> Option<(Mention, Vec<Mention>)> {
    let mut all = mentions(config);
    let own = || all.iter().filter(|mention| mention.at.file == file);
    let exact = own().find(|mention| mention.at.span.contains(offset));
    let here = *exact.or_else(|| own().find(|mention| mention.around.contains(offset)))?;
    all.retain(|mention| mention.of == here.of);
    Some((here, all))
}

fn locate(
    open: &OpenConfig,
    offset: u32,
    is_wanted: impl Fn(&Mention) -> bool,
) -> Option<Vec<lsp_types::Location>> {
    open.analyse(|config| {
        let (_, all) = at_cursor(config, open.file(), offset)?;
        Some(open.locations(config, all.into_iter().filter(is_wanted).map(|mention| mention.at)))
    })
}

pub fn definition(open: &OpenConfig, offset: u32) -> Option<Vec<lsp_types::Location>> {
    locate(open, offset, |mention| mention.defines)
}

pub fn references(
    open: &OpenConfig,
    offset: u32,
    with_definition: bool,
) -> Option<Vec<lsp_types::Location>> {
    locate(open, offset, |mention| with_definition || !mention.defines)
}

pub fn prepare_rename(open: &OpenConfig, offset: u32) -> Option<PrepareRenameResponse> {
    let (here, _) = open.analyse(|config| at_cursor(config, open.file(), offset))?;
    Some(PrepareRenameResponse::Range(open.positions(open.current).range(here.at.span)))
}

/// The edits, or why they would break the config.
pub fn rename(open: &OpenConfig, offset: u32, name: &str) -> Result<WorkspaceEdit, String> {
    if open.kind == Kind::Template {
        return Err("a template's labels can't be renamed: Jinja may write a use of one".to_owned());
    }
    open.analyse(|config| {
        let (here, all) = at_cursor(config, open.file(), offset).ok_or("there is no label here")?;
        let component = config.component(here.of);
        check_name(component, name)?;
        if let Some(file) = config.files().iter().find(|file| !file.tree.errors.is_empty()) {
            return Err(format!(
                "fix the syntax of {} first: a use there could be missed",
                file.name
            ));
        }
        if let Some(file) = open.unsaved_import(config) {
            return Err(format!("save {file} first: an import is read from disk"));
        }
        if all.iter().any(|mention| config.text(config.in_host(mention.at)) != component.label()) {
            return Err("it is used in an `import.string` that is not one plain string".to_owned());
        }
        let mut edit = WorkspaceEdit::default();
        for lsp_types::Location { uri, range } in
            open.locations(config, all.iter().map(|mention| mention.at))
        {
            let edits = edit.changes.get_or_insert_default().entry(uri).or_default();
            edits.push(TextEdit::new(range, name.to_owned()));
        }
        Ok(edit)
    })
}

fn check_name(component: Component, name: &str) -> Result<(), String> {
    if !is_identifier(name) {
        return Err("a label holds only letters, digits and `_`, with no digit first".to_owned());
    }
    let makes_name = |block: &str| block == "declare" || block.starts_with("import.");
    let is_rival = |other: &Component| {
        other.name() == component.name() || makes_name(other.name()) && makes_name(component.name())
    };
    let mut others = component.module().components().filter(|other| other.id != component.id);
    if let Some(other) = others.find(|other| other.label() == name && is_rival(other)) {
        return Err(format!("there is already a `{} \"{name}\"`", other.name()));
    }
    let is_built_in =
        catalogue::ENTRIES.iter().any(|entry| entry.name.split('.').next() == Some(name));
    if makes_name(component.name()) && (is_built_in || catalogue::is_standard_word(name)) {
        return Err(format!("that would hide Alloy's own `{name}`"));
    }
    Ok(())
}
