//! Looks variables up. As in Ansible, a variable's value is itself rendered when it is used.

use alloy_host_syntax::Span;
use minijinja::machinery::ast::Stmt;

use super::{Renderer, Skipped};
use crate::value::{Unknown, Value};
use crate::{Data, Dialect, Origin, Piece, Template, filters};

impl Renderer<'_, '_, '_> {
    /// A variable that the template itself has set.
    pub(super) fn local(&self, name: &str) -> Option<Value> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).cloned()
    }

    pub(super) fn lookup(&mut self, name: &str, at: Span) -> Value {
        self.spend(name.len());
        if let Some(value) = self.local(name).or_else(|| self.state.resolved.get(name).cloned()) {
            return value;
        }
        // This stands while the value is rendered, so a value that refers to itself is unknown.
        self.state.resolved.insert(name.to_owned(), Value::unknown(name));
        let value = match self.state.variables.get(name) {
            Some(data) => self.resolve(data, Unknown::new(name), at),
            None if name == "ansible_managed" => Value::text("Ansible managed"),
            None => {
                self.skip(Skipped::Variable(name.to_owned()), at);
                Value::unknown(name)
            }
        };
        self.state.resolved.insert(name.to_owned(), value.clone());
        value
    }

    /// `unknown` is what the value is taken as, if it can't be known.
    fn resolve(&mut self, data: &Data, unknown: Unknown, at: Span) -> Value {
        if !self.spend(0) {
            return Value::Undefined;
        }
        self.state.depth += 1;
        let part = |index: usize| Unknown::new((unknown.id, index));
        let value = match data {
            Data::Null => Value::None,
            Data::Bool(flag) => Value::Bool(*flag),
            Data::Int(number) => Value::Int(*number),
            Data::Float(number) => Value::Float(*number),
            Data::Template(text) if text.contains('{') => {
                self.render_value(text, at).unwrap_or(Value::Unknown(unknown))
            }
            Data::Template(text) | Data::Text(text) => Value::Text(text.clone()),
            Data::Secret => Value::Unknown(Unknown { truth: None, ..unknown }),
            Data::Unknown => Value::Unknown(unknown),
            Data::List(items) => {
                let items = items.iter().enumerate();
                Value::list(items.map(|(index, item)| self.resolve(item, part(index), at)))
            }
            Data::Map(pairs) => {
                let mut resolved = Vec::with_capacity(pairs.len());
                for (index, (key, value)) in pairs.iter().enumerate() {
                    let key = self.resolve(key, part(2 * index), at);
                    resolved.push((key, self.resolve(value, part(2 * index + 1), at)));
                }
                filters::map_of(resolved)
            }
        };
        self.state.depth -= 1;
        value
    }

    fn render_value(&mut self, text: &str, at: Span) -> Option<Value> {
        self.spend(text.len() * super::BYTES_OF_A_STEP);
        let template = Template::parse(text, Dialect::Variable).ok()?;
        let mut renderer = Renderer::new(&template, self.state, Some(at));
        // A value that is one expression keeps its type.
        if let [Stmt::EmitExpr(only)] = template.statements() {
            return Some(renderer.emitted(&only.expr));
        }
        let as_value = |piece: Piece| match piece.origin {
            Origin::Literal => Piece::unplaced(piece.text, Origin::Value),
            origin => Piece::unplaced(piece.text, origin),
        };
        let pieces = renderer.capture(template.statements()).into_iter().map(as_value);
        Some(Value::output(pieces.collect()).flattened())
    }
}
