use alloy_host_syntax::{ExprKind, File, decode, format, parse, quote};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::shape;

/// In a skeleton, `·` is a gap within a line, and `¶` one that may break it.
fn value() -> impl Strategy<Value = String> {
    let leaves = ["1", "\"é\t\"", "true", "a", "a.b", "a·.¶b", "`r \n\tx`", "long_name"];
    select(leaves.to_vec()).prop_map(String::from).prop_recursive(3, 12, 3, |inner| {
        let list = |item: BoxedStrategy<String>| {
            (vec(item, 0..3), any::<bool>()).prop_map(|(items, comma)| {
                let end = if items.is_empty() {
                    ""
                } else if comma {
                    "·,¶"
                } else {
                    "·"
                };
                format!("¶{}{end}", items.join("·,¶"))
            })
        };
        let field = (select(vec!["k", "\"k\\\\\"", "`k`", "long_key"]), inner.clone());
        prop_oneof![
            list(inner.clone()).prop_map(|items| format!("[{items}]")),
            list(inner.clone()).prop_map(|items| format!("f·({items})")),
            list(field.prop_map(|(key, value)| format!("{key}·=¶{value}")).boxed())
                .prop_map(|fields| format!("{{{fields}}}")),
            (inner.clone(), inner.clone()).prop_map(|(left, right)| format!("{left}·+¶{right}")),
            inner.clone().prop_map(|value| format!("(¶{value}·)·.¶z")),
            inner.prop_map(|value| format!("-¶a·[¶{value}·]")),
        ]
    })
}

fn config() -> impl Strategy<Value = String> {
    let attribute = (select(vec!["a", "éé", "long_name"]), value());
    let statement = attribute.prop_map(|(name, value)| format!("{name}·=¶{value}"));
    let statement = statement.prop_recursive(2, 6, 3, |inner| {
        (select(vec!["b", "a·.¶b·\"l\""]), vec(inner, 0..3))
            .prop_map(|(header, body)| format!("{header}·{{¶{}·}}", body.join("·\n¶")))
    });
    (vec(statement, 0..4), vec(any::<u8>(), 97)).prop_map(|(statements, choices)| {
        let gaps = [
            "/*c*/",
            " /* é */ ",
            "\n",
            "\n",
            "\r\n",
            "\n\n\n",
            "// c\n",
            " // d \n",
            "\n// e\n",
            "/* f\n */",
        ];
        let mut choices = choices.into_iter().cycle().map(usize::from);
        let fill = |character| match character {
            '·' => gaps[..2].get(choices.next().unwrap() % 32).unwrap_or(&"").to_string(),
            '¶' => gaps.get(choices.next().unwrap() % 32).unwrap_or(&" ").to_string(),
            _ => character.to_string(),
        };
        format!("¶{}", statements.join("·\n¶")).chars().map(fill).collect()
    })
}

fn comments(file: &File) -> Vec<String> {
    file.comments.iter().map(|comment| comment.text(file.text).replace('\r', "")).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn formatting_keeps_the_tree_and_the_comments_and_settles(text in config()) {
        let formatted = format(&text).unwrap();
        let (before, after) = (parse(&text), parse(&formatted));
        prop_assert_eq!(shape::body(&before.body), shape::body(&after.body));
        prop_assert_eq!(comments(&before), comments(&after));
        prop_assert_eq!(format(&formatted), Ok(formatted.clone()));
    }

    #[test]
    fn damaged_bytes_give_errors_within_the_text(
        text in config(),
        damage in vec((any::<usize>(), prop_oneof![any::<u8>(), select(b"\"`'\\/*{}[](),=.#\n".to_vec())]), 1..4),
    ) {
        let mut bytes = text.into_bytes();
        damage.into_iter().for_each(|(at, byte)| bytes.insert(at % (bytes.len() + 1), byte));
        if let Ok(text) = decode(&bytes) {
            let errors = parse(text).errors;
            prop_assert!(errors.iter().all(|error| text.get(error.span.range()).is_some()));
            prop_assert_eq!(format(text).err().unwrap_or_default(), errors);
        }
    }

    #[test]
    fn quoted_text_reads_back_as_itself(text in vec(any::<char>(), 0..12).prop_map(String::from_iter)) {
        let source = format!("a = {}", quote(&text));
        let file = parse(&source);
        prop_assert!(file.errors.is_empty());
        let kind = &file.body[0].as_attribute().unwrap().value.kind;
        prop_assert!(matches!(kind, ExprKind::String(string) if string.value() == text));
    }
}
