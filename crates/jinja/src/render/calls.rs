//! Evaluates calls of filters, tests, methods, functions and macros.

use alloy_host_syntax::Span;
use minijinja::machinery::ast::{self, CallArg, Expr, Spanned};

use super::{Macro, Renderer, Scope, Skipped};
use crate::BranchKind;
use crate::filters::{self, Arguments};
use crate::value::Value;

impl<'t> Renderer<'_, '_, 't> {
    fn arguments(&mut self, written: &'t [CallArg<'t>]) -> Arguments {
        let mut arguments = Arguments::default();
        for argument in written {
            match argument {
                CallArg::Pos(expr) => arguments.positional.push(self.evaluate(expr)),
                CallArg::Kwarg(name, expr) => {
                    arguments.named.push(((*name).into(), self.evaluate(expr)));
                }
                CallArg::PosSplat(expr) | CallArg::KwargSplat(expr) => {
                    arguments.positional.push(Value::unknown(self.place(expr.span())));
                }
            }
        }
        arguments
    }

    /// Runs a built-in. Where that gives no result, the result is unknown.
    fn built_in(
        &mut self,
        name: &str,
        at: Span,
        input: Value,
        arguments: Arguments,
        run: fn(&str, &Value, &Arguments) -> Option<Value>,
    ) -> Value {
        let (input, arguments) = (input.flattened(), arguments.flattened());
        if !self.spend(filters::cost(name, &input, &arguments)) {
            return Value::Undefined;
        }
        if let Some(result) = run(name, &input, &arguments)
            && arguments.were_all_read()
        {
            self.spend(result.size());
            return result;
        }
        self.spend(input.size());
        if input.is_known() && arguments.values().all(Value::is_known) {
            self.skip(Skipped::Call(name.to_owned()), at);
        }
        Value::unknown((name, &input, &arguments.positional, &arguments.named))
    }

    pub(super) fn filter(&mut self, filter: &'t Spanned<ast::Filter<'t>>, input: Value) -> Value {
        let (name, at) = (filters::short_name(filter.name), self.place(filter.span()));
        let arguments = self.arguments(&filter.args);
        // The value in `x | default("30s")` is checked too, so it is a branch.
        let is_worth_checking = |fallback: &Value| match fallback {
            Value::Text(text) => !text.is_empty(),
            Value::Bool(_) => self.is_emitting,
            _ => false,
        };
        if let ("default" | "d", Value::Unknown(_)) = (name, &input)
            && let Some(fallback) = arguments.positional.first()
            && is_worth_checking(fallback)
        {
            let is_set = match arguments.flag(1, "boolean", false) {
                Some(false) => filters::is_defined(&input),
                _ => input.clone(),
            };
            let choose = |_: &mut Self, is_set| if is_set { input } else { fallback.clone() };
            return self.branch(at, BranchKind::Condition, |_| is_set, choose);
        }
        self.built_in(name, at, input, arguments, filters::filter)
    }

    pub(super) fn test(&mut self, test: &'t Spanned<ast::Test<'t>>) -> Value {
        let (input, arguments) = (self.evaluate(&test.expr), self.arguments(&test.args));
        let (name, at) = (filters::short_name(test.name), self.place(test.span()));
        self.built_in(name, at, input, arguments, filters::test)
    }

    /// `caller` is the body of a `call` block.
    pub(super) fn call(
        &mut self,
        call: &'t Spanned<ast::Call<'t>>,
        caller: Option<Value>,
    ) -> Value {
        let (arguments, at) = (self.arguments(&call.args), self.place(call.span()));
        match &call.expr {
            Expr::Var(function) => match self.local(function.id) {
                Some(Value::Macro(index)) => self.call_macro(index, arguments, caller),
                _ if matches!(function.id, "lookup" | "query" | "q") => {
                    self.skip(Skipped::Call(function.id.to_owned()), at);
                    self.built_in(function.id, at, Value::None, arguments, |_, _, _| None)
                }
                _ => self.built_in(function.id, at, Value::None, arguments, filters::function),
            },
            Expr::GetAttr(method) => {
                let input = self.evaluate(&method.expr);
                if !filters::changes_its_input(method.name) {
                    return self.built_in(method.name, at, input, arguments, filters::method);
                }
                let changed = self.built_in(method.name, at, input, arguments, filters::changed);
                self.change(&method.expr, changed.clone());
                match method.name {
                    "pop" | "setdefault" => Value::unknown((method.name, changed)),
                    _ => Value::None,
                }
            }
            _ => Value::unknown(at),
        }
    }

    fn call_macro(&mut self, index: usize, arguments: Arguments, caller: Option<Value>) -> Value {
        let Some(&Macro { syntax, scopes }) = self.macros.get(index) else {
            return Value::unknown("macro");
        };
        let hidden = self.scopes.split_off(scopes.min(self.scopes.len()));
        self.scopes.push(Scope::default());
        self.bind("caller", caller.unwrap_or(Value::Undefined));
        let first_default = syntax.args.len().saturating_sub(syntax.defaults.len());
        for (position, parameter) in syntax.args.iter().enumerate() {
            let Expr::Var(parameter) = parameter else { continue };
            self.spend(arguments.named.len());
            let default = position.checked_sub(first_default).map(|index| &syntax.defaults[index]);
            let value = match (arguments.get(position, parameter.id), default) {
                (Some(given), _) => given.clone(),
                (None, Some(default)) => self.evaluate(default),
                (None, None) => Value::Undefined,
            };
            self.bind(parameter.id, value);
        }
        let output = self.capture(&syntax.body);
        self.scopes.pop();
        self.scopes.extend(hidden);
        Value::output(output)
    }
}
