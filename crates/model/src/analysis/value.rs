//! As much of a value as can be known without running Alloy.

use std::borrow::Cow;

use alloy_host_syntax::{Expr, ExprKind, Ident, Location, Span};

use super::{ComponentId, pure};
use crate::catalogue::{Function, Receiver, Type};

#[derive(Clone, Debug)]
pub struct Value<'a> {
    pub kind: Kind<'a>,
    pub at: Location,
    /// The expression, without its parentheses. A constant may come from any kind of expression.
    pub expr: &'a Expr<'a>,
}

#[derive(Clone, Debug)]
pub enum Kind<'a> {
    Null,
    Bool(bool),
    Number(f64),
    String(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Object(Vec<Member<'a>>),
    /// Exactly one export of a component. `argument.x.value` is one too.
    Export {
        component: ComponentId,
        name: &'a str,
        ty: Type,
    },
    /// A call whose result is not constant. A deprecated function is replaced by its successor.
    Call {
        function: &'static Function,
        arguments: Box<[Value<'a>]>,
    },
    /// Values joined by `+`, of which some are not constant.
    Sum(Vec<Value<'a>>),
    /// Anything else that is known only at run time.
    Dynamic(Type),
}

#[derive(Clone, Debug)]
pub struct Member<'a> {
    pub key: Ident<'a>,
    pub value: Value<'a>,
}

impl<'a> Value<'a> {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::String(text) => Some(text),
            _ => None,
        }
    }

    /// A number, or a string that Alloy reads as one.
    pub fn number(&self) -> Option<f64> {
        match &self.kind {
            Kind::Number(number) => Some(*number),
            Kind::String(text) if text.starts_with('-') => {
                text.parse::<i64>().ok().map(|n| n as f64)
            }
            Kind::String(text) if text.contains(['.', 'e', 'E']) => text.parse().ok(),
            Kind::String(text) if !text.starts_with('+') => {
                text.parse::<u64>().ok().map(|n| n as f64)
            }
            _ => None,
        }
    }

    pub fn bool(&self) -> Option<bool> {
        match self.kind {
            Kind::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    /// All items of a list whose length is known. `null` is an empty one.
    pub fn list(&self) -> Option<&[Self]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            Kind::Null => Some(&[]),
            _ => None,
        }
    }

    /// The items that can be seen: none, unless it is a list.
    pub fn items(&self) -> &[Self] {
        self.list().unwrap_or_default()
    }

    /// The members that can be seen: none, unless it is an object.
    pub fn members(&self) -> &[Member<'a>] {
        match &self.kind {
            Kind::Object(members) => members,
            _ => &[],
        }
    }

    /// A member of an object. The last of a repeated key wins.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().rfind(|member| member.key.text == key).map(|member| &member.value)
    }

    /// Visits this value, and then all within its lists, objects, calls and sums.
    pub fn walk<'v>(&'v self, visit: &mut impl FnMut(&'v Self)) {
        visit(self);
        match &self.kind {
            Kind::List(parts) | Kind::Sum(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Kind::Call { arguments, .. } => arguments.iter().for_each(|part| part.walk(visit)),
            Kind::Object(members) => members.iter().for_each(|member| member.value.walk(visit)),
            _ => {}
        }
    }

    /// The key, if this is exactly `sys.env("KEY")`.
    pub fn env_key(&self) -> Option<&str> {
        match &self.kind {
            Kind::Call { function, arguments } if function.name == "sys.env" => {
                arguments.first()?.text()
            }
            _ => None,
        }
    }

    /// The text that it has when `env` answers `sys.env`. Linting never calls this, so what `env`
    /// gives reaches no finding.
    pub fn resolve(&self, env: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        match &self.kind {
            Kind::String(text) => Some(text.to_string()),
            Kind::Number(number) => Some(number.to_string()),
            Kind::Sum(parts) => parts.iter().map(|part| part.resolve(env)).collect(),
            Kind::Call { function, arguments } => {
                let texts = arguments.iter().map(|argument| argument.resolve(env).map(Cow::Owned));
                match (function.name, texts.collect::<Option<Vec<_>>>()?.as_slice()) {
                    ("sys.env", [key]) => env(key),
                    (name, texts) => pure::call(name, texts),
                }
            }
            _ => None,
        }
    }

    /// Where the byte at `offset` of a constant string is written: from there to the end of the
    /// literal, or the whole expression if it is no plain literal.
    pub fn at_offset(&self, offset: usize) -> Location {
        let ExprKind::String(literal) = self.expr.kind else { return self.at };
        let start = self.at.span.start + literal.source_offset(offset) as u32;
        self.at.with(Span { start, end: self.at.span.end })
    }

    pub fn ty(&self) -> Type {
        match &self.kind {
            Kind::Null => Type::Any,
            Kind::Bool(_) => Type::Bool,
            Kind::Number(_) => Type::Number,
            Kind::String(_) => Type::String,
            Kind::List(items) => list_of(common(items.iter().map(Self::shallow_type))),
            Kind::Object(_) => Type::Map(&Type::Any),
            Kind::Export { ty, .. } | Kind::Dynamic(ty) => *ty,
            Kind::Call { function, arguments } => match function.name {
                "coalesce" => common(arguments.iter().map(Self::ty)),
                "array.concat" => match common(arguments.iter().map(Self::ty)) {
                    list @ Type::List(_) => list,
                    _ => Type::List(&Type::Any),
                },
                "array.combine_maps" | "array.group_by" => Type::List(&Type::Any),
                _ => function.result,
            },
            Kind::Sum(parts) => parts.iter().map(Self::ty).reduce(sum_of).unwrap_or(Type::Any),
        }
    }

    fn shallow_type(&self) -> Type {
        match self.kind {
            Kind::List(_) => Type::List(&Type::Any),
            _ => self.ty(),
        }
    }
}

/// The type of `a + b`, if Alloy can add them.
pub(super) fn sum_of(a: Type, b: Type) -> Type {
    match (a, b) {
        (Type::Secret, _) | (_, Type::Secret) => Type::Secret,
        (Type::Number, _) | (_, Type::Number) => Type::Number,
        _ if a.is_text() && b.is_text() => Type::String,
        (Type::Any | Type::Unknown, Type::Any | Type::Unknown) => Type::Any,
        _ => Type::OptionalSecret,
    }
}

fn common(mut types: impl Iterator<Item = Type>) -> Type {
    let first = types.next().unwrap_or(Type::Any);
    if types.all(|ty| ty == first) { first } else { Type::Any }
}

/// Types are static, so only the lists that matter to a rule keep the type of their items.
fn list_of(item: Type) -> Type {
    Type::List(match item {
        Type::String => &Type::String,
        Type::Secret => &Type::Secret,
        Type::Target => &Type::Target,
        Type::List(_) => &Type::List(&Type::Any),
        Type::Map(_) => &Type::Map(&Type::Any),
        Type::Receiver(Receiver::Metrics) => &Type::Receiver(Receiver::Metrics),
        Type::Receiver(Receiver::Logs) => &Type::Receiver(Receiver::Logs),
        Type::Receiver(Receiver::Otel) => &Type::Receiver(Receiver::Otel),
        Type::Receiver(Receiver::Profiles) => &Type::Receiver(Receiver::Profiles),
        _ => &Type::Any,
    })
}
