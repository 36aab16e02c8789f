use super::Context::*;
use super::Form::*;
use super::*;

fn within(context: Context) -> Setting {
    Setting { context, inferred: false, any_name: false }
}

fn cause(text: &str, form: Form, setting: Setting) -> String {
    let Fault { message, help, .. } = check(text, form, setting).expect_err(text);
    format!("{message}; {help}")
}

#[test]
fn what_the_collector_parses_is_accepted() {
    for (form, context, text) in [
        (
            Statement,
            Log,
            r#"set(attributes["a"]["b"], Split(body.string, ",")[0]) where body != nil"#,
        ),
        (Statement, Log, r#"replace_pattern(log.body, "(\\d+)", "$1", SHA256)"#),
        (Statement, Log, r#"set(cache, {"a": [1, -2.5e3, 0xff], "b": {}})"#),
        (
            Statement,
            Log,
            r#"flatten(body, depth = 2) where severity_number >= SEVERITY_NUMBER_WARN"#,
        ),
        (Statement, Log, r#"set(body, Filter(body, (_, v) => v.a > 1 and true))"#),
        (Statement, Metric, "convert_sum_to_gauge()"),
        (Condition, Span, r#"not (IsRootSpan() or kind.string == "Server") and status.code == 2"#),
        (Condition, Span, r#"(end_time - start_time) * 2 > Duration("1s")"#),
        (Condition, SpanEvent, r#"span.name == instrumentation_scope.name"#),
        (Condition, DataPoint, r#"metric.name == resource.attributes[attributes["key"]]"#),
        (Value, Span, "Int(AdjustedCount())"),
    ] {
        assert_eq!(check(text, form, within(context)), Ok(()), "{text}");
    }
}

#[test]
fn what_it_refuses_is_named() {
    for (form, context, text, expected) in [
        (Condition, Span, r#"name = "a""#, "`==`"),
        (Condition, Span, "name == 'a'", "double quotes"),
        (Condition, Span, r#"name == "a" && true"#, "`and`"),
        (Condition, Span, r#"name == "a" AND true"#, "lower case"),
        (Condition, Span, r#"name =~ "a""#, "IsMatch"),
        (Condition, Span, r#"attributes["ok"]"#, "no condition"),
        (Condition, Span, r#"isMatch(name, "a")"#, "`IsMatch`"),
        (Condition, Span, r#"IsMatch(name, "\d")"#, "not an escape"),
        (Condition, Span, r#"IsMatch(name, "*a")"#, "nothing before it"),
        (Condition, Span, r#"IsMatch(name)"#, "2 arguments"),
        (Condition, Span, "status.code == STATUS_CODE_EROR", "STATUS_CODE_ERROR"),
        (Condition, Span, "attribute == nil", "`attributes`"),
        (Condition, Span, "attributes.http == nil", "attributes[\"name\"]"),
        (Condition, Span, "status.kode == 1", "code and message"),
        (Condition, Span, "body == nil", "not a path of the `span`"),
        (Condition, Metric, r#"attributes["a"] == nil"#, "`datapoint`"),
        (Condition, DataPoint, r#"name == "a""#, "metric.name"),
        (Condition, Resource, r#"span.name == "a""#, "can't be reached"),
        (Condition, Log, "", "found the end"),
        (Statement, Log, r#"Set(body, "a")"#, "an editor"),
        (Statement, Log, r#"body == "a""#, "an editor"),
        (Statement, Log, r#"delete_keys(body, "a")"#, "`delete_key`"),
        (Statement, Log, r#"set(body, "a""#, "close the bracket"),
        (Statement, Log, r#"set(body, "a",)"#, "expected a value"),
        (Statement, Log, r#"set(body, "a" + body)"#, "Concat"),
        (Statement, Log, r#"set(body, 1) if true"#, "`where`"),
        (Statement, DataPoint, "convert_sum_to_gauge()", "`metric` context"),
        (Value, Log, &"[".repeat(10_000), "deeper"),
    ] {
        let cause = cause(text, form, within(context));
        assert!(cause.contains(expected), "{text}: {cause}");
    }
}

#[test]
fn without_a_context_each_path_names_its_own() {
    let inferred = Setting { inferred: true, ..within(SpanEvent) };
    assert_eq!(check("set(span.name, resource.attributes)", Statement, inferred), Ok(()));
    assert!(cause("set(name, 1)", Statement, inferred).contains("lacks its context"));
    assert!(cause("set(log.body, 1)", Statement, inferred).contains("can't be reached"));
}

#[test]
fn a_newer_alloy_may_have_any_name_but_no_other_grammar() {
    let newer = Setting { any_name: true, ..within(Log) };
    assert_eq!(check("new_editor(new_path, NewConverter(NEW))", Statement, newer), Ok(()));
    assert!(cause("new_path = 1", Condition, newer).contains("`==`"));
}

#[test]
fn the_lists_are_sorted() {
    assert!(
        [names::CONVERTERS, names::EDITORS, names::CONSTANTS].iter().all(|list| list.is_sorted())
    );
}
