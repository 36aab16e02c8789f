//! Runs `for`.

use minijinja::machinery::ast::{ForLoop, Spanned};

use super::{Jump, Renderer, Scope};
use crate::BranchKind;
use crate::assume::Question;
use crate::value::{Unknown, Value};

/// Loops over unknown items that are nested deeper run once, so that the work does not double.
const MAX_DOUBLED_LOOPS: usize = 2;

impl<'t> Renderer<'_, '_, 't> {
    pub(super) fn for_loop(&mut self, each: &'t Spanned<ForLoop<'t>>) {
        let collection = self.evaluate(&each.iter).flattened();
        if !self.spend(collection.size()) {
            return;
        }
        match (collection.items(), collection) {
            (Some(items), _) => {
                let items = self.selected(each, items);
                self.repeat(each, items);
            }
            (None, Value::Unknown(collection)) => self.over_unknown(each, collection),
            (None, other) => self.over_unknown(each, Unknown::new(other)),
        }
    }

    /// The body runs once or twice. Two items show a missing comma, or a label that repeats.
    fn over_unknown(&mut self, each: &'t Spanned<ForLoop<'t>>, collection: Unknown) {
        let at = self.place(each.span());
        let has_several = |this: &mut Self| {
            // A loop with an `if` of its own may be meant to pick one item.
            if this.unknown_loops > MAX_DOUBLED_LOOPS || each.filter_expr.is_some() {
                return Value::Bool(false);
            }
            Value::Unknown(Unknown::answer_to(Question::HasSeveralItems(collection.id)))
        };
        let run = |this: &mut Self, has_several: bool| {
            let item = |index| Value::unknown((Value::Unknown(collection), Value::Int(index)));
            this.repeat(each, (0..=i64::from(has_several)).map(item).collect());
        };
        let run_unless_empty = |this: &mut Self, has_items: bool| {
            if has_items {
                this.unknown_loops += 1;
                this.branch(at, BranchKind::Loop, has_several, run);
                this.unknown_loops -= 1;
            } else {
                this.run(&each.else_body);
            }
        };
        if each.else_body.is_empty() {
            // The template gives no sign that there may be no items, so there are some unless
            // another condition has said otherwise.
            let has_items = self.state.assumptions.holds_if_possible(&Value::Unknown(collection));
            run_unless_empty(self, has_items);
        } else {
            let has_items = |_: &mut Self| Value::Unknown(collection);
            self.branch(at, BranchKind::Condition, has_items, run_unless_empty);
        }
    }

    /// The items that pass the loop's own `if`. Where that is unknown, they are assumed to.
    fn selected(&mut self, each: &'t ForLoop<'t>, mut items: Vec<Value>) -> Vec<Value> {
        let Some(condition) = &each.filter_expr else { return items };
        self.scopes.push(Scope::default());
        items.retain(|item| {
            self.assign(&each.target, item.clone());
            let passes = self.evaluate(condition);
            self.state.assumptions.holds_if_possible(&passes)
        });
        self.scopes.pop();
        items
    }

    fn repeat(&mut self, each: &'t ForLoop<'t>, items: Vec<Value>) {
        if items.is_empty() {
            self.run(&each.else_body);
        }
        let length = items.len() as i64;
        let names = [
            "index",
            "index0",
            "revindex",
            "revindex0",
            "length",
            "first",
            "last",
            "previtem",
            "nextitem",
        ]
        .map(Value::text);
        for (position, item) in items.iter().enumerate() {
            if !self.spend(size_of_val(&names)) {
                return;
            }
            let index = position as i64;
            let counts = [index + 1, index, length - index, length - index - 1, length];
            let ends = [index == 0, index + 1 == length];
            let neighbours = [position.wrapping_sub(1), position + 1]
                .map(|position| items.get(position).cloned().unwrap_or(Value::Undefined));
            let facts = counts.map(Value::Int).into_iter().chain(ends.map(Value::Bool));
            self.scopes.push(Scope::default());
            self.bind(
                "loop",
                Value::map(names.iter().cloned().zip(facts.chain(neighbours)).collect()),
            );
            self.assign(&each.target, item.clone());
            self.run(&each.body);
            self.scopes.pop();
            if self.jump.take() == Some(Jump::Break) {
                return;
            }
        }
    }
}
