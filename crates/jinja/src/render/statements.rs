//! Runs statements.

use alloy_host_syntax::Span;
use minijinja::machinery::ast::{self, Expr, Spanned, Stmt};

use super::{Jump, Macro, Renderer, Scope, Skipped};
use crate::filters::Arguments;
use crate::value::Value;
use crate::{BranchKind, Origin, Piece, filters, operators};

impl<'t> Renderer<'_, '_, 't> {
    /// Runs statements, and returns what they wrote.
    pub(super) fn capture(&mut self, body: &'t [Stmt<'t>]) -> Vec<Piece> {
        let outer = std::mem::take(&mut self.output);
        self.run(body);
        std::mem::replace(&mut self.output, outer)
    }

    pub(super) fn run(&mut self, body: &'t [Stmt<'t>]) {
        self.state.depth += 1;
        for statement in body {
            if !self.spend(0) || self.jump.is_some() {
                break;
            }
            self.statement(statement);
        }
        self.state.depth -= 1;
    }

    fn statement(&mut self, statement: &'t Stmt<'t>) {
        match statement {
            Stmt::EmitRaw(raw) => {
                let (text, span) = self.template.literal(raw.span());
                self.spend(text.len());
                let (at, branch) = (self.place(span), self.state.branch);
                self.output.push(Piece { text: text.into(), origin: Origin::Literal, at, branch });
            }
            Stmt::EmitExpr(emit) => {
                let value = self.emitted(&emit.expr);
                self.write(&value, self.place(emit.span()));
            }
            Stmt::IfCond(first) => self.conditional(first),
            Stmt::ForLoop(each) => self.for_loop(each),
            Stmt::Set(set) => {
                let value = self.evaluate(&set.expr);
                self.assign(&set.target, value);
            }
            Stmt::SetBlock(set) => {
                let value = self.filtered(&set.body, set.filter.as_ref());
                self.assign(&set.target, value);
            }
            Stmt::FilterBlock(block) => {
                let value = self.filtered(&block.body, Some(&block.filter));
                self.write(&value, self.place(block.filter_span));
            }
            Stmt::WithBlock(with) => {
                self.scopes.push(Scope::default());
                for (target, value) in &with.assignments {
                    let value = self.evaluate(value);
                    self.assign(target, value);
                }
                self.run(&with.body);
                self.scopes.pop();
            }
            Stmt::Macro(syntax) => {
                let value = self.define(syntax);
                self.bind(syntax.name, value);
            }
            Stmt::CallBlock(block) => {
                let caller = self.define(&block.macro_decl);
                let value = self.call(&block.call, Some(caller));
                self.write(&value, self.place(block.call_expr_span));
            }
            Stmt::Do(statement) => _ = self.call(&statement.call, None),
            Stmt::Break(_) => self.jump = Some(Jump::Break),
            Stmt::Continue(_) => self.jump = Some(Jump::Continue),
            Stmt::Template(root) => self.run(&root.children),
            Stmt::Block(block) => self.run(&block.body),
            Stmt::AutoEscape(block) => self.run(&block.body),
            Stmt::Include(tag) => self.other_file("include", self.place(tag.span())),
            Stmt::Extends(tag) => self.other_file("extends", self.place(tag.span())),
            Stmt::Import(tag) => self.skip(Skipped::Tag("import"), self.place(tag.span())),
            Stmt::FromImport(tag) => self.skip(Skipped::Tag("import"), self.place(tag.span())),
        }
    }

    /// What another file would write is unknown, and is taken to be whole lines.
    fn other_file(&mut self, tag: &'static str, at: Span) {
        self.skip(Skipped::Tag(tag), at);
        self.write(&Value::unknown(at), at);
        self.write(&Value::text("\n"), at);
    }

    fn write(&mut self, value: &Value, at: Span) {
        // Ansible writes nothing for `None`.
        if matches!(value, Value::None) || !self.spend(value.size()) {
            return;
        }
        for mut piece in value.pieces() {
            if piece.at == Span::default() {
                (piece.at, piece.branch) = (at, self.state.branch);
            }
            self.output.push(piece);
        }
    }

    /// A chain of `elif`s is nested in the tree, and is walked here without recursion.
    fn conditional(&mut self, mut arm: &'t Spanned<ast::IfCond<'t>>) {
        let outer = self.state.branch;
        let body = loop {
            let at = self.place(arm.span());
            if self.enter_branch(at, BranchKind::Condition, |this| this.evaluate(&arm.expr)) {
                break &arm.true_body;
            }
            match arm.false_body.as_slice() {
                [Stmt::IfCond(next)] => arm = next,
                _ => break &arm.false_body,
            }
        };
        self.run(body);
        self.state.branch = outer;
    }

    /// What a block writes, after a chain of filters whose first has no input of its own.
    fn filtered(&mut self, body: &'t [Stmt<'t>], mut chain: Option<&'t Expr<'t>>) -> Value {
        let mut filters = Vec::new();
        while let Some(Expr::Filter(filter)) = chain {
            filters.push(filter);
            chain = filter.expr.as_ref();
        }
        let output = Value::output(self.capture(body));
        filters.into_iter().rfold(output, |value, filter| self.filter(filter, value))
    }

    fn define(&mut self, syntax: &'t ast::Macro<'t>) -> Value {
        self.macros.push(Macro { syntax, scopes: self.scopes.len() });
        Value::Macro(self.macros.len() - 1)
    }

    pub(super) fn bind(&mut self, name: &'t str, value: Value) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name, value);
        }
    }

    pub(super) fn assign(&mut self, target: &'t Expr<'t>, value: Value) {
        match target {
            Expr::Var(variable) => self.bind(variable.id, value),
            Expr::List(targets) => {
                self.spend(value.size() * targets.items.len());
                for (index, target) in (0..).zip(&targets.items) {
                    self.assign(target, operators::item(&value, &Value::Int(index)));
                }
            }
            _ => self.change(target, value),
        }
    }

    /// Gives a new value to a variable, or to a part of one, in the scope that holds the variable.
    /// This is how `append` and a namespace reach out of a loop.
    pub(super) fn change(&mut self, place: &'t Expr<'t>, value: Value) {
        let (container, key) = match place {
            Expr::Var(variable) => {
                let holder = self.scopes.iter().rposition(|it| it.contains_key(variable.id));
                self.scopes[holder.unwrap_or(0)].insert(variable.id, value);
                return;
            }
            Expr::GetAttr(access) => (&access.expr, Value::text(access.name)),
            Expr::GetItem(access) => (&access.expr, self.evaluate(&access.subscript_expr)),
            _ => return,
        };
        let old = self.evaluate(container);
        if !self.spend(old.size()) {
            return;
        }
        let update = Arguments::positional(vec![Value::map(vec![(key, value)])]);
        let new = filters::changed("update", &old, &update);
        self.change(container, new.unwrap_or_else(|| Value::unknown(("changed", old))));
    }
}
