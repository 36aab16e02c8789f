//! Prometheus' text format, which samples come in and `prometheus.echo` prints.

use alloy_host_model::exposition;
use jiff::Timestamp;

use crate::item::{Item, ItemKind};

const NOT_A_SAMPLE: &str = "this is not a sample, such as `up{job=\"app\"} 1`";

#[derive(Default)]
pub struct Parser {
    /// The label that holds a number in the present family: `le`, or `quantile`.
    bound: Option<&'static str>,
}

impl Parser {
    /// A comment gives `None`.
    pub fn line(&mut self, line: &str) -> Result<Option<Item>, &'static str> {
        let line = line.trim();
        if let Some(comment) = line.strip_prefix('#') {
            if let ["TYPE", _, kind] = comment.split_whitespace().collect::<Vec<_>>()[..] {
                self.bound = [("histogram", "le"), ("summary", "quantile")]
                    .into_iter()
                    .find_map(|(name, label)| (name == kind).then_some(label));
            }
            return Ok(None);
        }
        let mut item = sample(line).ok_or(NOT_A_SAMPLE)?;
        // A scrape spells `le="1"` as `le="1.0"`, which a rule must then match.
        if let Some(bound) = self.bound.and_then(|label| item.labels.get_mut(label))
            && let Some(value) = bound.parse().ok().filter(|value: &f64| value.is_finite())
        {
            *bound = go_float(value);
        }
        Ok(Some(item))
    }
}

fn go_float(value: f64) -> String {
    let scientific = format!("{value:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..6 if value.fract() == 0.0 => format!("{value}.0"),
        -4..6 => value.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

pub fn sample(line: &str) -> Option<Item> {
    let sample = exposition::sample(line)?;
    Some(Item {
        signal: ItemKind::Metrics,
        name: Some(sample.name),
        labels: sample.labels,
        value: Some(sample.value),
        timestamp: sample.timestamp.and_then(|time| Timestamp::from_millisecond(time).ok()),
        ..Item::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::item::Labels;

    #[test]
    fn a_sample_may_have_odd_spacing_escapes_and_an_exemplar() {
        let item = sample(r#"a:b { x = "1,\"}\n\d" , y="", } +Inf 5 # {id="1"} 1"#).unwrap();
        assert_eq!(item.labels, Labels::from([("x".into(), "1,\"}\n\\d".into())]));
        assert_eq!((item.name.as_deref(), item.value), (Some("a:b"), Some(f64::INFINITY)));
        assert_eq!(sample(r#"{"a.b", "c.d"="e"} 1"#).unwrap().name.as_deref(), Some("a.b"));
    }

    #[test]
    fn what_is_no_sample_is_refused() {
        for line in ["up", "up{", "up{a=b} 1", "up{a=\"b} 1", "up 1 2 3", "1 2", "{} 1", "é 1"] {
            assert!(sample(line).is_none(), "{line}");
        }
    }

    #[test]
    fn a_bucket_is_spelled_as_a_scrape_spells_it() {
        let mut parser = Parser::default();
        parser.line("# TYPE t histogram").unwrap();
        for (written, spelled) in
            [("1", "1.0"), ("0.25", "0.25"), ("1000000", "1e+06"), ("+Inf", "+Inf")]
        {
            let item = parser.line(&format!("t_bucket{{le=\"{written}\"}} 1")).unwrap().unwrap();
            assert_eq!(item.labels["le"], spelled);
        }
    }
}
