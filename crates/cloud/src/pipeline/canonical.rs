//! A form of Alloy text in which layout, comments and the spelling of literals make no difference.

use alloy_host_syntax::{self as syntax, Expr, ExprKind, Statement, quote};

/// `None` if it does not parse.
pub fn canonical(text: &str) -> Option<String> {
    let file = syntax::parse(text);
    file.errors.is_empty().then(|| body(&file.body))
}

/// The order of attributes means nothing; that of blocks, such as rules and stages, does.
fn body(statements: &[Statement]) -> String {
    let attributes = statements.iter().filter_map(Statement::as_attribute);
    let mut parts: Vec<_> = attributes
        .map(|attribute| format!("{}={};", attribute.name.text, expression(&attribute.value)))
        .collect();
    parts.sort();
    parts.extend(statements.iter().filter_map(Statement::as_block).map(|block| {
        let label = block.label.map_or("", |label| label.text);
        format!("{} {label}{{{}}}", block.name.as_str(), body(&block.body))
    }));
    parts.concat()
}

fn expression(expr: &Expr) -> String {
    let list = |items: &[Expr]| items.iter().map(expression).collect::<Vec<_>>().join(",");
    match &expr.kind {
        ExprKind::Null | ExprKind::Error => "null".to_owned(),
        ExprKind::Bool(flag) => flag.to_string(),
        ExprKind::Number(number) => number.value().to_string(),
        ExprKind::String(text) => quote(&text.value()),
        ExprKind::Path(path) => path.as_str().to_owned(),
        ExprKind::Array(items) => format!("[{}]", list(items)),
        ExprKind::Object(fields) => {
            let field =
                |f: &syntax::Field| format!("{}={},", quote(f.key.text), expression(&f.value));
            format!("{{{}}}", fields.iter().map(field).collect::<String>())
        }
        ExprKind::Access { value, name } => format!("{}.{}", expression(value), name.text),
        ExprKind::Index { value, index, .. } => {
            format!("{}[{}]", expression(value), expression(index))
        }
        ExprKind::Call { callee, arguments, .. } => {
            format!("{}({})", expression(callee), list(arguments))
        }
        ExprKind::Unary { operator, value } => {
            format!("({}{})", operator.as_str(), expression(value))
        }
        ExprKind::Binary { first, rest } => {
            let operand =
                |o: &syntax::Operand| format!("{}{}", o.operator.as_str(), expression(&o.value));
            format!("({}{})", expression(first), rest.iter().map(operand).collect::<String>())
        }
        ExprKind::Paren(inner) => expression(inner),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "a \"x\" {\n\tb = [1, \"t\\\\\"]\n\tc = (1 + 2) * 3\n\td {}\n\te {}\n}\n";

    #[test]
    fn layout_is_no_difference() {
        let other =
            "// c\r\na  \"x\"{ c=((1+2))*3\r\n b = [\r\n1.0,\r\n`t\\`,\r\n]\r\n d{\r\n}\r\ne{} }";
        assert!(canonical(TEXT).is_some());
        assert_eq!(canonical(TEXT), canonical(other));
    }

    #[test]
    fn meaning_is() {
        for (from, to) in [
            ("\"x\"", "\"y\""),
            ("[1,", "[\"1\","),
            ("(1 + 2)", "1 + 2"),
            ("d {}\n\te {}", "e {}\n\td {}"),
            ("t\\\\", "t \\\\"),
            ("}\n", "\n"),
        ] {
            assert_ne!(canonical(TEXT), canonical(&TEXT.replace(from, to)), "{to}");
        }
    }
}
