//! Operators and indexing. Unlike arguments, they convert nothing.

use alloy_host_syntax::{BinaryOperator as Op, Expr, Operand, Span, UnaryOperator};

use super::evaluate::{ANY, Evaluator};
use super::value::sum_of;
use super::{FaultKind, Kind, Value};
use crate::catalogue::Type;

/// What an operator makes of a type.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Unknown,
    Bool,
    Number,
    Text,
    Other,
}

fn class(ty: Type) -> Class {
    match ty {
        Type::Any | Type::Unknown => Class::Unknown,
        Type::Bool => Class::Bool,
        Type::Number => Class::Number,
        Type::Secret | Type::OptionalSecret => Class::Text,
        _ if ty.is_text() => Class::Text,
        _ => Class::Other,
    }
}

fn takes(operator: Op) -> &'static [Class] {
    match operator {
        Op::Equal | Op::NotEqual => &[],
        Op::Or | Op::And => &[Class::Bool],
        Op::Add | Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual => {
            &[Class::Number, Class::Text]
        }
        Op::Subtract | Op::Multiply | Op::Divide | Op::Remainder | Op::Power => &[Class::Number],
    }
}

impl<'a> Evaluator<'_, 'a> {
    pub fn unary(&mut self, operator: UnaryOperator, operand: &'a Expr<'a>) -> Kind<'a> {
        let value = self.value(operand);
        let wanted = if operator == UnaryOperator::Not { Type::Bool } else { Type::Number };
        match (operator, &value.kind) {
            (UnaryOperator::Not, Kind::Bool(flag)) => Kind::Bool(!flag),
            (UnaryOperator::Negate, Kind::Number(number)) => Kind::Number(-number),
            _ if value.ty() == wanted || class(value.ty()) == Class::Unknown => {
                Kind::Dynamic(wanted)
            }
            _ => {
                let message = format!(
                    "`{}` takes a {wanted}, not a value of type {}",
                    operator.as_str(),
                    value.ty()
                );
                self.fault(
                    FaultKind::Operator,
                    value.at.span,
                    message,
                    "operators convert nothing; compare a string with `==` to get a bool",
                )
            }
        }
    }

    pub fn binary(&mut self, first: &'a Expr<'a>, rest: &'a [Operand<'a>]) -> Kind<'a> {
        let operands = std::iter::once(first).chain(rest.iter().map(|operand| &operand.value));
        let values: Vec<_> = operands.map(|operand| self.value(operand)).collect();
        let mut ty = values[0].ty();
        for (operand, right) in rest.iter().zip(&values[1..]) {
            match self.operation(ty, operand, right) {
                Some(result) => ty = result,
                None => return ANY,
            }
        }
        if rest.iter().all(|operand| operand.operator == Op::Add) && ty != Type::Number {
            let whole: Option<String> = values.iter().map(Value::text).collect();
            return whole.map_or(Kind::Sum(values), |text| Kind::String(text.into()));
        }
        arithmetic(&values, rest).map_or(Kind::Dynamic(ty), Kind::Number)
    }

    /// The type of one operation's result, or `None` after a fault.
    fn operation(&mut self, left: Type, operand: &Operand, value: &Value) -> Option<Type> {
        let (operator, right, allowed) = (operand.operator, value.ty(), takes(operand.operator));
        let fits = |ty| class(ty) == Class::Unknown || allowed.contains(&class(ty));
        let alike =
            class(left) == class(right) || [left, right].map(class).contains(&Class::Unknown);
        let at = Span { start: operand.at, end: value.at.span.end };
        if !(allowed.is_empty() || fits(left) && fits(right) && alike) {
            let help = match (operator, left, right) {
                (Op::Add, Type::List(_), _) | (Op::Add, _, Type::List(_)) => {
                    "join lists with `array.concat(a, b)`"
                }
                (Op::Add, ..) => {
                    "to put a number into a string, use `string.format(\"%s%d\", text, number)`"
                }
                (Op::Or, ..) => "for a value with a fallback, use `coalesce(a, b)`",
                _ => {
                    "operators convert nothing; `encoding.from_json(text)` reads a number or a bool from a string"
                }
            };
            let message = format!("`{}` can't be applied to {left} and {right}", operator.as_str());
            self.fault(FaultKind::Operator, at, message, help);
            return None;
        }
        if matches!((operator, &value.kind), (Op::Divide | Op::Remainder, Kind::Number(0.0))) {
            self.fault(
                FaultKind::Operator,
                at,
                "this divides by zero".into(),
                "divide by another number",
            );
            return None;
        }
        Some(match operator {
            Op::Add => sum_of(left, right),
            _ if allowed == [Class::Number] => Type::Number,
            _ => Type::Bool,
        })
    }

    pub fn index(&mut self, container: &'a Expr<'a>, index: &'a Expr<'a>) -> Kind<'a> {
        let (container, index) = (self.value(container), self.value(index));
        let (ty, at) = (container.ty(), index.at.span);
        let (wanted, item) = match ty {
            Type::Any | Type::Unknown | Type::Object(_) => return ANY,
            Type::List(item) => (Type::Number, *item),
            Type::Map(item) => (Type::String, *item),
            Type::Target => (Type::String, Type::String),
            _ => {
                let message = format!("a value of type {ty} can't be indexed");
                return self.fault(
                    FaultKind::Operator,
                    at,
                    message,
                    "only lists, objects and targets take `[...]`",
                );
            }
        };
        if ![Class::Unknown, class(wanted)].contains(&class(index.ty())) {
            let message =
                format!("a {ty} is indexed by a {wanted}, not by a value of type {}", index.ty());
            return self.fault(
                FaultKind::Operator,
                at,
                message,
                "index a list as `[0]`, and an object or a target as `[\"key\"]`",
            );
        }
        match (container.kind, &index.kind) {
            (Kind::List(mut items), Kind::Number(number)) => {
                if *number <= -1.0 || *number as usize >= items.len() {
                    let message =
                        format!("index {number} is outside a list of length {}", items.len());
                    return self.fault(
                        FaultKind::Operator,
                        at,
                        message,
                        "the first item has index 0",
                    );
                }
                items.swap_remove(*number as usize).kind
            }
            (Kind::Object(members), Kind::String(key)) => {
                let member = members.into_iter().rfind(|member| member.key.text == key);
                member.map_or(Kind::Null, |member| member.value.kind)
            }
            _ => Kind::Dynamic(item),
        }
    }
}

/// The result, where it is the same whether Alloy holds the numbers as integers or as floats.
fn arithmetic(values: &[Value], rest: &[Operand]) -> Option<f64> {
    let number = |value: &Value| match value.kind {
        Kind::Number(number) => Some(number),
        _ => None,
    };
    rest.iter().zip(&values[1..]).try_fold(number(&values[0])?, |left, (operand, right)| {
        let right = number(right)?;
        let result = match operand.operator {
            Op::Add => left + right,
            Op::Subtract => left - right,
            Op::Multiply => left * right,
            Op::Divide if left % right == 0.0 => left / right,
            Op::Remainder => left % right,
            Op::Power if rest.len() == 1 && right >= 0.0 => left.powf(right),
            _ => return None,
        };
        (result.abs() < 2_f64.powi(53)).then_some(result)
    })
}
