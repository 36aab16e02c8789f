//! A tree as text, with all of its meaning and none of its layout.

use alloy_host_syntax::{Expr, ExprKind, Statement};

pub fn body(statements: &[Statement]) -> String {
    join(statements, "; ", |statement| match statement {
        Statement::Attribute(attribute) => {
            format!("{} = {}", attribute.name.text, value(&attribute.value))
        }
        Statement::Block(block) => {
            let label = block.label.map_or(String::new(), |label| format!(" {}", label.text));
            format!("{}{label} {{{}}}", block.name.as_str(), body(&block.body))
        }
    })
}

fn join<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}

fn value(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Null => "null".to_owned(),
        ExprKind::Bool(flag) => flag.to_string(),
        ExprKind::Number(number) => number.raw.to_owned(),
        ExprKind::String(string) => string.raw.to_owned(),
        ExprKind::Path(path) => path.as_str().to_owned(),
        ExprKind::Array(items) => format!("[{}]", join(items, ", ", value)),
        ExprKind::Object(fields) => {
            format!(
                "{{{}}}",
                join(fields, ", ", |f| format!("{}: {}", f.key.text, value(&f.value)))
            )
        }
        ExprKind::Access { value: inner, name } => format!("{}->{}", value(inner), name.text),
        ExprKind::Index { value: inner, index, .. } => {
            format!("{}[{}]", value(inner), value(index))
        }
        ExprKind::Call { callee, arguments, .. } => {
            format!("{}({})", value(callee), join(arguments, ", ", value))
        }
        ExprKind::Unary { operator, value: inner } => {
            format!("<{}{}>", operator.as_str(), value(inner))
        }
        ExprKind::Binary { first, rest } => {
            let rest = join(rest, "", |o| format!(" {} {}", o.operator.as_str(), value(&o.value)));
            format!("<{}{rest}>", value(first))
        }
        ExprKind::Paren(inner) => format!("({})", value(inner)),
        ExprKind::Error => "?".to_owned(),
    }
}
