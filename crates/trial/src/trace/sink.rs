//! Turns data that reaches a sink into an output, with the changes that the sink would make.

use super::{Event, Output, Tracer, Tracked};
use crate::item::Item;
use crate::plan::{Kind, Node, Question};

impl Tracer {
    pub(super) fn deliver(&mut self, sink: &Node, Tracked { origin, mut item }: Tracked) {
        let Kind::Sink { is_loki_write, external_labels, endpoint } = &sink.kind else { return };
        if *is_loki_write {
            let before = if self.every_step { Some(item.clone()) } else { None };
            self.label_as_loki_write(&mut item, *external_labels);
            let changes = before.map(|before| before.changes_to(&item)).unwrap_or_default();
            if !changes.is_empty() {
                self.note(origin, Event::Step { at: sink.place.clone(), changes });
            }
        }
        if let Some(name) = endpoint {
            item.details.insert("endpoint".to_owned(), name.clone());
        }
        self.note(origin, Event::Output(Output { sink: sink.place.component.clone(), item }));
    }

    fn label_as_loki_write(&self, item: &mut Item, external_labels: Option<Question>) {
        if let Some(question) = external_labels {
            for (name, value) in self.answers[question].iter().flatten() {
                item.labels.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        if let Some(tenant) = item.labels.remove("__tenant_id__") {
            item.details.insert("tenant".to_owned(), tenant);
        }
        item.labels.retain(|name, _| !name.starts_with("__"));
    }
}
