//! The part of LogQL that `stage.match` reads: a stream selector, and then line filters.

use std::borrow::Cow;
use std::ops::Range;

use super::fault::shown;
use super::{Fault, go_literal, re2};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Matches,
    NotMatches,
}

/// `name="value"`. A pattern must match the whole of the label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matcher<'a> {
    pub name: &'a str,
    pub operator: Operator,
    pub value: Cow<'a, str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector<'a> {
    pub matchers: Vec<Matcher<'a>>,
    /// How many line filters follow.
    pub filters: usize,
}

const SHAPE: &str = "write `{label=\"value\", other=~\"pattern\"}`, and then any filters, \
                     such as `|= \"text\"`";

pub fn parse(text: &str) -> Result<Selector<'_>, Fault> {
    let mut parser = SelectorParser { text, at: 0 };
    let mut selector = Selector { matchers: Vec::new(), filters: 0 };
    parser.expect(&["{"], "`{`", SHAPE)?;
    loop {
        selector.matchers.push(parser.matcher()?);
        if parser.expect(&[",", "}"], "`,` or `}`", SHAPE)? == "}" {
            break;
        }
    }
    while !parser.peek().is_empty() {
        parser.filter()?;
        selector.filters += 1;
    }
    Ok(selector)
}

struct SelectorParser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> SelectorParser<'a> {
    /// The next token, of which a string shows only its quote. Alloy skips Go's comments here.
    fn peek(&mut self) -> &'a str {
        let mut rest = &self.text[self.at..];
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n']);
            if rest.starts_with("//") {
                rest = rest.trim_start_matches(|character| character != '\n');
            } else if let Some((_, after)) =
                rest.strip_prefix("/*").and_then(|c| c.split_once("*/"))
            {
                rest = after;
            } else {
                break;
            }
        }
        self.at = self.text.len() - rest.len();
        let after_word = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let length = match rest.get(..2) {
            Some("!=" | "=~" | "!~" | "|=" | "|~") => 2,
            _ => (rest.len() - after_word.len()).max(rest.ceil_char_boundary(1)),
        };
        &rest[..length]
    }

    fn unexpected(&mut self, wanted: &str, help: &str) -> Fault {
        let token = self.peek();
        let found = match token {
            "" => "the end".to_owned(),
            "\"" => "a string".to_owned(),
            "`" => "a backquote".to_owned(),
            _ => shown(token),
        };
        Fault::new(
            self.at..self.at + token.len(),
            format!("expected {wanted}, found {found}"),
            help,
        )
    }

    fn expect(&mut self, tokens: &[&str], wanted: &str, help: &str) -> Result<&'a str, Fault> {
        let token = self.peek();
        if !tokens.contains(&token) {
            return Err(self.unexpected(wanted, help));
        }
        self.at += token.len();
        Ok(token)
    }

    fn matcher(&mut self) -> Result<Matcher<'a>, Fault> {
        let name = self.peek();
        if !name.starts_with(|first: char| first.is_alphanumeric() || first == '_') {
            let help = match name {
                "}" => "a selector needs a matcher, and takes no comma after its last",
                _ => SHAPE,
            };
            return Err(self.unexpected("a label's name", help));
        }
        self.at += name.len();
        let help = match self.peek() {
            "." | "-" | "/" => "a name here holds only letters, digits and `_`",
            _ => SHAPE,
        };
        let operator =
            match self.expect(&["=", "!=", "=~", "!~"], "`=`, `!=`, `=~` or `!~`", help)? {
                "=" => Operator::Equal,
                "!=" => Operator::NotEqual,
                "=~" => Operator::Matches,
                _ => Operator::NotMatches,
            };
        let value = self.string(matches!(operator, Operator::Matches | Operator::NotMatches))?;
        Ok(Matcher { name, operator, value })
    }

    fn filter(&mut self) -> Result<(), Fault> {
        let help = match self.peek() {
            "|" => {
                "`stage.match` has no parsers or label filters: extract with a stage such as \
                    `stage.json`, make a label with `stage.labels`, and match on that"
            }
            "or" | "and" => "chain filters to need them all, or use `|~ \"a|b\"` for either",
            _ => "only `|=`, `!=`, `|~` and `!~` may follow the selector",
        };
        let operator = self.expect(&["|=", "!=", "|~", "!~"], "a line filter", help)?;
        self.string(operator.ends_with('~')).map(drop)
    }

    fn string(&mut self, is_pattern: bool) -> Result<Cow<'a, str>, Fault> {
        match self.peek() {
            "\"" => {}
            "`" => {
                return Err(
                    self.unexpected("a string", "unlike Loki, Alloy takes only double quotes")
                );
            }
            "=" => return Err(self.unexpected("a string", "compare with a single `=`")),
            _ => return Err(self.unexpected("a string", "put the value in double quotes")),
        }
        let (end, value) = go_literal::string_at(self.text, self.at)?;
        let at: Range<usize> = std::mem::replace(&mut self.at, end)..end;
        if is_pattern {
            re2::check(&value).map_err(|fault| fault.within_pattern(at))?;
        }
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matchers_and_filters_are_read() {
        let selector = parse(r#"{ a="x\"", b !~ "\\d+" } |= "(" !~ "y" // why"#).unwrap();
        let matchers: Vec<_> =
            selector.matchers.iter().map(|one| (one.name, one.operator, &*one.value)).collect();
        assert_eq!(matchers, [("a", Operator::Equal, "x\""), ("b", Operator::NotMatches, r"\d+")]);
        assert_eq!(selector.filters, 2);
    }

    #[test]
    fn what_alloy_refuses_is_named() {
        for (selector, cause) in [
            ("", "found the end"),
            (r#"a="b""#, "expected `{`"),
            ("{}", "needs a matcher"),
            (r#"{a="b",}"#, "no comma"),
            (r#"{a=="b"}"#, "single `=`"),
            (r#"{a.b="c"}"#, "only letters"),
            ("{a=`b`}", "only double quotes"),
            ("{a='b'}", "double quotes"),
            (r#"{a="b}"#, "never closed"),
            (r#"{a=~"\d"}"#, "unescaped once more"),
            (r#"{a=~"(?!b)"}"#, "look-ahead"),
            (r#"{a="b"} |~ "(""#, "never closed"),
            (r#"{a="b"} | json"#, "no parsers"),
            (r#"{a="b"} |= "c" or "d""#, "for either"),
        ] {
            let Fault { message, help, .. } = parse(selector).unwrap_err();
            assert!(format!("{message} {help}").contains(cause), "{selector}: {message}; {help}");
        }
    }
}
