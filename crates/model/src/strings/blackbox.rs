//! The modules in the YAML of the blackbox exporter.

use saphyr_parser::{Event, Parser};

use super::duration;

pub struct Module {
    pub name: String,
    pub prober: String,
    /// In nanoseconds.
    pub timeout: Option<i64>,
}

/// `None` if the text does not parse, or takes its list of modules from an alias.
pub fn modules(yaml: &str) -> Option<Vec<Module>> {
    // For each open mapping, the key whose value comes next. A list has an empty one.
    let mut keys: Vec<Option<String>> = Vec::new();
    let (mut in_list, mut modules) = (Vec::new(), Vec::<Module>::new());
    for event in Parser::new_from_str(yaml) {
        let is_in_modules = matches!(keys.first(), Some(Some(key)) if key == "modules");
        match event.ok()?.0 {
            start @ (Event::MappingStart(..) | Event::SequenceStart(..)) => {
                let is_list = matches!(start, Event::SequenceStart(..));
                keys.push(is_list.then(String::new));
                in_list.push(is_list);
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => drop((keys.pop(), in_list.pop())),
            Event::Scalar(text, ..) => match keys.as_mut_slice() {
                [_, None] if is_in_modules && text == "<<" => return None,
                [_, key @ None] if is_in_modules => {
                    modules.push(Module {
                        name: text.to_string(),
                        prober: String::new(),
                        timeout: None,
                    });
                    *key = Some(text.into_owned());
                    continue;
                }
                [.., key @ None] => {
                    *key = Some(text.into_owned());
                    continue;
                }
                [_, _, Some(key)] if is_in_modules && key == "timeout" => {
                    modules.last_mut()?.timeout = duration::parse(&text).ok();
                }
                [_, _, Some(key)] if is_in_modules && key == "prober" => {
                    modules.last_mut()?.prober = text.into_owned();
                }
                _ => {}
            },
            Event::Alias(_) if is_in_modules && keys.len() == 1 => return None,
            Event::Alias(_) => {}
            _ => continue,
        }
        if let (Some(key), Some(false)) = (keys.last_mut(), in_list.last()) {
            *key = None;
        }
    }
    Some(modules)
}
