//! What could be written at the cursor.

use alloy_host_model::catalogue::Type;
use alloy_host_model::{Attribute, Block, Component, Config, Module, catalogue};
use alloy_host_syntax::{Expr, ExprKind, Span};

pub enum Context<'a> {
    /// A component, at the top of a module.
    Module(Module<'a>),
    /// An attribute or a block within this one.
    Body(Block<'a>),
    /// A part of an attribute's value, and the type that is expected there.
    Value(Attribute<'a>, Type),
    /// The same, within quotes.
    Text(Attribute<'a>, Type),
}

/// A name must stand at `offset`, so that there is something to find in the tree.
pub fn context<'a>(config: &'a Config<'a>, file: u32, offset: u32) -> Option<Context<'a>> {
    let tree = &config.files()[file as usize].tree;
    let is_inside = |span: Span| span.start <= offset && offset < span.end;
    if tree.comments.iter().copied().any(is_inside) {
        return None;
    }
    let holds_value = |attribute: &Attribute| {
        attribute.span().file == file && is_inside(attribute.syntax().value.span)
    };
    if let Some(attribute) = config.attributes().find(holds_value) {
        let (expr, ty) = innermost(&attribute.syntax().value, attribute.ty(), offset);
        return match expr.kind {
            ExprKind::Path(_) => Some(Context::Value(attribute, ty)),
            _ if expr.span.text(tree.text).starts_with(['"', '`']) => {
                Some(Context::Text(attribute, ty))
            }
            _ => None,
        };
    }
    let before = tree.text.get(..offset as usize)?.trim_end_matches([' ', '\t']);
    if !before.is_empty() && !before.ends_with(['\n', '{', '\u{feff}']) {
        return None;
    }
    let is_open = |block: &alloy_host_syntax::Block| {
        is_inside(Span { start: block.open, end: block.span.end })
    };
    let holds = |block: &Block| block.span().file == file && is_open(block.syntax());
    let around = config.all_components().filter(|component| holds(component));
    let Some(component) = around.max_by_key(|component| component.syntax().open) else {
        return Some(Context::Module(config.root()));
    };
    let in_template = |foreach: Component| foreach.syntax().blocks().any(is_open);
    Some(match component.body() {
        Some(body)
            if component.name() == "declare"
                || in_template(component) && component.name() == "foreach" =>
        {
            Context::Module(body)
        }
        _ => Context::Body(component.descendants().filter(holds).last().unwrap_or(*component)),
    })
}

/// The smallest expression at `offset`, and the type that it should have.
fn innermost<'t>(expr: &'t Expr<'t>, ty: Type, offset: u32) -> (&'t Expr<'t>, Type) {
    let holds = |expr: &&Expr| expr.span.contains(offset);
    let inner = match &expr.kind {
        ExprKind::Array(items) => items.iter().find(holds).map(|item| (item, item_type(ty, ""))),
        ExprKind::Object(fields) => {
            let field = fields.iter().find(|field| holds(&&field.value));
            field.map(|field| (&field.value, item_type(ty, field.key.text)))
        }
        ExprKind::Call { callee, .. } if holds(&&**callee) => Some((&**callee, ty)),
        ExprKind::Call { callee, arguments, .. } => {
            let argument = arguments.iter().enumerate().find(|(_, argument)| holds(argument));
            argument.map(|(index, argument)| (argument, parameter_type(callee, index, ty)))
        }
        ExprKind::Binary { first, rest } => {
            let mut operands =
                std::iter::once(&**first).chain(rest.iter().map(|operand| &operand.value));
            operands
                .find(holds)
                .map(|operand| (operand, if ty == Type::Bool { Type::Any } else { ty }))
        }
        ExprKind::Index { value, index, .. } => {
            [&**value, index].into_iter().find(holds).map(|part| (part, Type::Any))
        }
        ExprKind::Access { value, .. } => {
            Some(&**value).filter(holds).map(|value| (value, Type::Any))
        }
        ExprKind::Unary { value, .. } | ExprKind::Paren(value) => Some((&**value, ty)),
        _ => None,
    };
    inner.map_or((expr, ty), |(inner, ty)| innermost(inner, ty, offset))
}

fn item_type(container: Type, key: &str) -> Type {
    match container {
        Type::List(item) | Type::Map(item) => *item,
        Type::Object(schema) => {
            schema.field(key).and_then(|field| field.ty().copied()).unwrap_or(Type::Any)
        }
        Type::Target => Type::String,
        _ => Type::Any,
    }
}

fn parameter_type(callee: &Expr, index: usize, result: Type) -> Type {
    let ExprKind::Path(name) = &callee.kind else { return Type::Any };
    let Some(function) = catalogue::function(name.as_str()) else { return Type::Any };
    if matches!(function.name, "array.concat" | "concat" | "coalesce") {
        return result;
    }
    function.parameters.get(index).or(function.parameters.last()).copied().unwrap_or(Type::Any)
}
