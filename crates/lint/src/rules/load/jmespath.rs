//! The mistakes that people make in JMESPath, in the community's dialect that Alloy uses.

pub const HELP: &str = r#"a name with other signs than letters, digits and `_` needs its own quotes, as in `agent = "\"user-agent\""`"#;

const OPERATORS: [&str; 18] = [
    "||", "&&", "==", "!=", "<=", ">=", "//", "|", "<", ">", "=", "+", "-", "*", "/", "%", "×", "÷",
];

/// It knows no precedence, so it takes a few expressions that the library does not.
pub fn may_compile(text: &str) -> bool {
    let text = text.replace('−', "-");
    // The reader is recursive, and does not know `let`, so these are passed over.
    if text.matches(['(', '[', '{']).count() > 64 || text.contains("let $") {
        return true;
    }
    let mut reader = Reader(&text);
    reader.expression().is_some() && reader.0.trim_ascii().is_empty()
}

/// Holds the text that is still to be read.
struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn eat(&mut self, sign: &str) -> bool {
        let Some(rest) = self.0.trim_ascii_start().strip_prefix(sign) else { return false };
        self.0 = rest;
        true
    }

    fn expect(&mut self, sign: &str) -> Option<()> {
        self.eat(sign).then_some(())
    }

    fn expression(&mut self) -> Option<()> {
        loop {
            while ["!", "&", "+", "-"].iter().any(|sign| self.eat(sign)) {}
            self.operand()?;
            while self.step()? {}
            if !OPERATORS.iter().any(|sign| self.eat(sign)) {
                return Some(());
            }
        }
    }

    fn operand(&mut self) -> Option<()> {
        if self.eat("(") {
            self.expression()?;
            self.expect(")")
        } else if self.eat("[") {
            if self.0.starts_with('?') {
                self.index()
            } else {
                self.index().or_else(|| self.list())
            }
        } else if self.eat("$") {
            self.skip_word();
            Some(())
        } else {
            self.expect("@")
                .or_else(|| self.quoted("'").or_else(|| self.quoted("`")))
                .or_else(|| self.member())
        }
    }

    /// One `.name` or `[0]`, and whether there was one.
    fn step(&mut self) -> Option<bool> {
        if self.eat(".") {
            if self.eat("[") { self.list() } else { self.member() }.map(|()| true)
        } else if self.eat("[") {
            self.index().map(|()| true)
        } else {
            Some(false)
        }
    }

    fn member(&mut self) -> Option<()> {
        if self.eat("{") {
            loop {
                self.name()?;
                self.expect(":")?;
                self.expression()?;
                if !self.eat(",") && self.eat("}") {
                    return Some(());
                }
            }
        }
        self.expect("*").or_else(|| self.name())?;
        if self.eat("(") {
            while !self.eat(")") {
                self.expression()?;
                self.eat(",");
            }
        }
        Some(())
    }

    /// After a `[`: a filter, an index, a slice or a star.
    fn index(&mut self) -> Option<()> {
        if self.eat("?") {
            self.expression()?;
        } else {
            let rest = self.0.trim_start_matches(|sign| "0123456789-:* ".contains(sign));
            self.0 = rest.starts_with(']').then_some(rest)?;
        }
        self.expect("]")
    }

    fn list(&mut self) -> Option<()> {
        self.expression()?;
        while self.eat(",") {
            self.expression()?;
        }
        self.expect("]")
    }

    fn name(&mut self) -> Option<()> {
        self.0 = self.0.trim_ascii_start();
        if self.0.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            self.skip_word();
            return Some(());
        }
        self.quoted("\"")
    }

    fn skip_word(&mut self) {
        self.0 =
            self.0.trim_start_matches(|sign: char| sign.is_ascii_alphanumeric() || sign == '_');
    }

    fn quoted(&mut self, quote: &str) -> Option<()> {
        let mut signs = self.0.trim_ascii_start().strip_prefix(quote)?.chars();
        loop {
            match signs.next()? {
                '\\' => drop(signs.next()),
                sign if quote.starts_with(sign) => break,
                _ => {}
            }
        }
        self.0 = signs.as_str();
        Some(())
    }
}

/// `user-agent` compiles, as a subtraction, and `k8s.io/name` as a division.
pub fn is_a_name_read_as_a_sum(text: &str) -> bool {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-/".contains(&byte);
    text.contains(['-', '/']) && text.bytes().all(is_bare) && may_compile(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each verdict is that of jmespath-community/go-jmespath v1.1.1.
    #[test]
    fn only_what_the_library_refuses_is_refused() {
        let taken = [
            "thumbs-up",
            "$.a",
            "a[0]",
            "a/b",
            "a.b-c",
            "a||b",
            "\"a-b\"",
            "a + b",
            "let $x = a in $x",
            "a[-1]",
            "log.level",
            "-a",
        ];
        let refused = [
            "@timestamp",
            "a b",
            ".a",
            "a.",
            "a.0",
            "a:b",
            "2xx",
            "a-1",
            "#x",
            "é",
            "a%",
            "a-",
            "a..b",
            "a?b:c",
        ];
        for text in taken {
            assert!(may_compile(text), "{text}");
        }
        for text in refused {
            assert!(!may_compile(text), "{text}");
        }
    }
}
