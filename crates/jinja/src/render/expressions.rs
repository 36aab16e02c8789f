//! Evaluates expressions.

use minijinja::machinery::ast::{self, BinOpKind, CompareOpKind, Expr, Spanned, UnaryOpKind};
use minijinja::value::ValueKind;

use super::Renderer;
use crate::value::Value;
use crate::{BranchKind, Dialect, filters, operators};

impl<'t> Renderer<'_, '_, 't> {
    /// Evaluates the expression of a `{{ }}`.
    pub(super) fn emitted(&mut self, expr: &'t Expr<'t>) -> Value {
        let outer = std::mem::replace(&mut self.is_emitting, true);
        let value = self.evaluate(expr);
        self.is_emitting = outer;
        value
    }

    pub(super) fn evaluate(&mut self, expr: &'t Expr<'t>) -> Value {
        if !self.spend(0) {
            return Value::Undefined;
        }
        self.state.depth += 1;
        let value = match expr {
            Expr::Const(constant) => self.constant(constant),
            Expr::Var(variable) => self.lookup(variable.id, self.place(variable.span())),
            Expr::List(list) => self.list(&list.items),
            Expr::Tuple(tuple) => self.list(&tuple.items),
            Expr::Map(map) => self.map(map),
            Expr::GetAttr(access) => self.item(&access.expr, Value::text(access.name)),
            Expr::GetItem(access) => {
                let key = self.evaluate(&access.subscript_expr);
                self.item(&access.expr, key)
            }
            Expr::Slice(slice) => self.slice(slice),
            Expr::UnaryOp(unary) => self.unary(unary),
            Expr::BinOp(binary) => self.binary(binary),
            Expr::Compare(chain) => self.comparisons(chain),
            Expr::IfExpr(choice) => self.choice(choice),
            Expr::Filter(filter) => {
                let input = self.optional(filter.expr.as_ref());
                self.filter(filter, input)
            }
            Expr::Test(test) => self.test(test),
            Expr::Call(call) => self.call(call, None),
        };
        self.state.depth -= 1;
        // Whoever uses output, if only to test it, may go through all of its pieces.
        if let Value::Output(_) = value {
            self.spend(value.size());
        }
        value
    }

    fn optional(&mut self, expr: Option<&'t Expr<'t>>) -> Value {
        expr.map_or(Value::None, |expr| self.evaluate(expr))
    }

    fn constant(&mut self, constant: &Spanned<ast::Const>) -> Value {
        let value = &constant.value;
        if let Some(text) = value.as_str() {
            self.spend(text.len());
            let keeps_backslashes = self.is_emitting && self.template.dialect == Dialect::Variable;
            let at = constant.span();
            let within_quotes = at.start_offset as usize + 1..at.end_offset as usize - 1;
            return match self.template.body.get(within_quotes) {
                Some(written) if keeps_backslashes && written.contains('\\') => {
                    Value::text(written)
                }
                _ => Value::text(text),
            };
        }
        let number = match value.kind() {
            ValueKind::None => return Value::None,
            ValueKind::Bool => return Value::Bool(value.is_true()),
            _ if value.is_integer() => value.as_i64().map(Value::Int),
            _ => f64::try_from(value.clone()).ok().map(Value::Float),
        };
        number.unwrap_or_else(|| Value::unknown(self.place(constant.span())))
    }

    fn list(&mut self, items: &'t [Expr<'t>]) -> Value {
        Value::list(items.iter().map(|item| self.evaluate(item)))
    }

    fn map(&mut self, map: &'t ast::Map<'t>) -> Value {
        let mut pairs = Vec::new();
        for (key, value) in map.keys.iter().zip(&map.values) {
            let key = self.evaluate(key);
            if self.spend(key.size()) {
                pairs.push((key.flattened(), self.evaluate(value)));
            }
        }
        filters::map_of(pairs)
    }

    fn item(&mut self, container: &'t Expr<'t>, key: Value) -> Value {
        let container = self.evaluate(container);
        let cost = match &container {
            Value::Map(map) if key.is_known() => map.items.len(),
            Value::List(_) if key.is_known() => 0,
            _ => container.size(),
        };
        self.spend(cost + key.size());
        operators::item(&container.flattened(), &key.flattened())
    }

    fn slice(&mut self, slice: &'t ast::Slice<'t>) -> Value {
        let value = self.evaluate(&slice.expr).flattened();
        let bounds = [&slice.start, &slice.stop, &slice.step].map(|it| self.optional(it.as_ref()));
        self.spend(value.size() + bounds.iter().map(Value::size).sum::<usize>());
        let part = match &bounds {
            [start, stop, Value::None] => operators::slice(&value, start, stop),
            _ => None,
        };
        part.unwrap_or_else(|| Value::unknown((value, bounds)))
    }

    fn unary(&mut self, unary: &'t ast::UnaryOp<'t>) -> Value {
        let operand = self.evaluate(&unary.expr);
        match unary.op {
            UnaryOpKind::Not => operators::not(&operand),
            UnaryOpKind::Neg => self.operate(BinOpKind::Sub, Value::Int(0), operand),
        }
    }

    fn binary(&mut self, binary: &'t ast::BinOp<'t>) -> Value {
        let left = self.evaluate(&binary.left);
        let decisive = match binary.op {
            BinOpKind::ScAnd => false,
            BinOpKind::ScOr => true,
            operator => {
                let right = self.evaluate(&binary.right);
                return self.operate(operator, left, right);
            }
        };
        let first_answer = self.state.assumptions.used.len();
        if self.state.assumptions.holds(&left) == decisive {
            // Whoever tests the result asks the same question again.
            self.state.assumptions.used.truncate(first_answer);
            return left;
        }
        self.evaluate(&binary.right)
    }

    fn operate(&mut self, operator: BinOpKind, left: Value, right: Value) -> Value {
        if !self.spend(left.size() + right.size()) {
            return Value::Undefined;
        }
        let result = operators::binary(operator, left, right);
        self.spend(result.size());
        result
    }

    /// `a < b < c`.
    fn comparisons(&mut self, chain: &'t ast::Compare<'t>) -> Value {
        let mut left = self.evaluate(&chain.expr);
        for link in &chain.ops {
            let right = self.evaluate(&link.expr);
            let (operator, wanted) = match link.op {
                CompareOpKind::Eq => (BinOpKind::Eq, true),
                CompareOpKind::Ne => (BinOpKind::Ne, true),
                CompareOpKind::Lt => (BinOpKind::Lt, true),
                CompareOpKind::Lte => (BinOpKind::Lte, true),
                CompareOpKind::Gt => (BinOpKind::Gt, true),
                CompareOpKind::Gte => (BinOpKind::Gte, true),
                CompareOpKind::In => (BinOpKind::In, true),
                CompareOpKind::NotIn => (BinOpKind::In, false),
            };
            let result = self.operate(operator, left, right.clone());
            if self.state.assumptions.holds(&result) != wanted {
                return Value::Bool(false);
            }
            left = right;
        }
        Value::Bool(true)
    }

    /// `a if condition else b`.
    fn choice(&mut self, choice: &'t Spanned<ast::IfExpr<'t>>) -> Value {
        let at = self.place(choice.test_expr.span());
        let condition = |this: &mut Self| this.evaluate(&choice.test_expr);
        self.branch(at, BranchKind::Condition, condition, |this, holds| match &choice.false_expr {
            _ if holds => this.evaluate(&choice.true_expr),
            Some(otherwise) => this.evaluate(otherwise),
            None => Value::text(""),
        })
    }
}
