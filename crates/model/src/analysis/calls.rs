//! Calls of the standard library.

use std::borrow::Cow;

use alloy_host_diagnostic::text::count;
use alloy_host_syntax::{Expr, ExprKind, Span};

use super::evaluate::{ANY, Evaluator};
use super::fit::{self, Misfit};
use super::{EnvRead, FaultKind, Kind, Target, Value, pure};
use crate::catalogue::{Function, Type};

impl<'a> Evaluator<'_, 'a> {
    pub fn call(
        &mut self,
        span: Span,
        callee: &'a Expr<'a>,
        arguments: &'a [Expr<'a>],
    ) -> Kind<'a> {
        let function = self.callee(callee.unwrapped());
        let (mut values, first_read) =
            (Vec::with_capacity(arguments.len()), self.config.env_reads.len());
        let mut last_read = first_read;
        for argument in arguments {
            last_read = self.config.env_reads.len();
            values.push(self.value(argument));
        }
        let Some(function) = function.filter(|function| self.accepts(function, span, &values))
        else {
            return ANY;
        };
        match (function.name, values.as_slice()) {
            ("sys.env", [Value { kind: Kind::String(key), .. }]) => {
                self.config.env_reads.push(EnvRead {
                    key: key.to_string(),
                    at: self.at(span),
                    has_fallback: false,
                });
            }
            ("coalesce", _) => {
                self.config.env_reads[first_read..last_read]
                    .iter_mut()
                    .for_each(|read| read.has_fallback = true);
            }
            ("array.concat", lists)
                if lists.iter().all(|list| matches!(list.kind, Kind::List(_))) =>
            {
                let items = values.into_iter().flat_map(|list| match list.kind {
                    Kind::List(items) => items,
                    _ => Vec::new(),
                });
                return Kind::List(items.collect());
            }
            _ => {}
        }
        let texts: Option<Vec<_>> =
            values.iter().map(|value| value.text().map(Cow::Borrowed)).collect();
        match texts.and_then(|texts| pure::call(function.name, &texts)) {
            Some(text) => Kind::String(text.into()),
            None => Kind::Call { function, arguments: values.into() },
        }
    }

    fn callee(&mut self, callee: &'a Expr<'a>) -> Option<&'static Function> {
        let ty = match &callee.kind {
            ExprKind::Path(path) => match self.refer(path).0 {
                Target::Function(function) if function.constant => function.result,
                Target::Function(function) => return function.replacement().or(Some(function)),
                _ => Type::Any,
            },
            _ => self.value(callee).ty(),
        };
        if !matches!(ty, Type::Any | Type::Unknown) {
            self.fault(
                FaultKind::Call,
                callee.span,
                format!("this is a value of type {ty}, not a function"),
                "remove the parentheses after it",
            );
        }
        None
    }

    fn accepts(&mut self, function: &Function, span: Span, arguments: &[Value]) -> bool {
        let (name, (parameters, least, most)) = (function.name, function.signature());
        if !(least..=most).contains(&arguments.len()) {
            let wanted = match most - least {
                0 => count(least, "argument"),
                1 => format!("{least} or {most} arguments"),
                _ => format!("at least {}", count(least, "argument")),
            };
            let help = match name {
                "sys.env" => {
                    "for a default, write `coalesce(sys.env(\"KEY\"), \"default\")`".to_owned()
                }
                _ => format!(
                    "call it as `{name}({})`",
                    parameters.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
                ),
            };
            self.fault(
                FaultKind::Call,
                span,
                format!("`{name}` takes {wanted}, not {}", arguments.len()),
                help,
            );
            return false;
        }
        let before = self.config.faults.len();
        for (index, argument) in arguments.iter().enumerate() {
            let Some(&parameter) = parameters.get(index).or(parameters.last()) else { break };
            if name == "array.concat" && matches!(argument.kind, Kind::Null) {
                self.fault(
                    FaultKind::Call,
                    argument.at.span,
                    "`array.concat` takes lists, not null".into(),
                    "write `[]`",
                );
            }
            fit::check(argument, parameter, &mut |value, expected, misfit| {
                let (kind, help) = match misfit {
                    Misfit::Deferred => return,
                    Misfit::Secret => (FaultKind::SecretAsString, fit::SECRET_HELP.to_owned()),
                    _ if matches!(expected, Type::List(_)) => {
                        (FaultKind::Call, "put a single item in brackets".to_owned())
                    }
                    _ => (FaultKind::Call, format!("pass a value of type {expected}")),
                };
                self.fault(
                    kind,
                    value.at.span,
                    format!("`{name}` takes {expected} here, not {}", value.ty()),
                    help,
                );
            });
        }
        self.config.faults.len() == before
    }
}
