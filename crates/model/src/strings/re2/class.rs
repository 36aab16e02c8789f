//! Character classes and escapes.

use super::{Fault, RegexParser};

/// After a backslash, each of these names a class.
pub const CLASS_LETTERS: [char; 8] = ['d', 'D', 's', 'S', 'w', 'W', 'p', 'P'];

/// Stands for a surrogate, which Go lets a pattern name though no text holds one.
pub const NOTHING: &str = "[a&&b]";

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// Any other name of four letters is a script's code, which Go does not take.
const SHORT_SCRIPTS: [&str; 9] =
    ["ahom", "cham", "kawi", "lisu", "miao", "modi", "newa", "thai", "toto"];

/// A character that stands for itself in Rust's dialect, inside a class or out.
pub struct Escaped(pub char);

impl std::fmt::Display for Escaped {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let special = regex_syntax::is_meta_character(self.0) || self.0 == ':';
        write!(formatter, "{}{}", if special { "\\" } else { "" }, self.0)
    }
}

impl RegexParser<'_> {
    /// Reads the rest of `[...]`.
    pub(super) fn class(&mut self, start: usize) -> Result<(), Fault> {
        self.cased_atom(|parser| {
            let negated = parser.eat("^");
            parser.write(if negated { "[^" } else { "[" });
            // The first item may be `]`.
            parser.class_item(start)?;
            while !parser.eat("]") {
                parser.class_item(start)?;
            }
            parser.write(']');
            Ok(())
        })
    }

    fn class_item(&mut self, open: usize) -> Result<(), Fault> {
        let (start, rest) = (self.at, self.rest());
        let opened = if self.past_named_classes { None } else { rest.strip_prefix("[:") };
        let named = opened.and_then(|rest| rest.split_once(":]"));
        self.past_named_classes |= opened.is_some() && named.is_none();
        if let Some((name, _)) = named {
            self.at += name.len() + 4;
            if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
                let help = format!("use one of {}", POSIX_CLASSES.join(", "));
                return Err(self.fault(start, "is not a class", &help));
            }
            self.write(format_args!("[:{name}:]"));
            return Ok(());
        }
        if rest.strip_prefix('\\').is_some_and(|rest| rest.starts_with(CLASS_LETTERS)) {
            self.at += 1;
            return self.class_escape(start);
        }
        let low = self.class_character(open)?;
        let is_range = !self.rest().starts_with("-]") && self.eat("-");
        let high = if is_range { self.class_character(open)? } else { low };
        if high < low {
            let help = "put the lower end first; a hyphen itself goes last in the class";
            return Err(self.fault(start, "is a range that runs backwards", help));
        }
        let low = char::from_u32(low).unwrap_or('\u{e000}');
        let high = char::from_u32(high).unwrap_or('\u{d7ff}');
        match low.cmp(&high) {
            std::cmp::Ordering::Less => {
                self.write(format_args!("{}-{}", Escaped(low), Escaped(high)))
            }
            std::cmp::Ordering::Equal => self.write(Escaped(low)),
            std::cmp::Ordering::Greater => self.write(NOTHING),
        }
        Ok(())
    }

    fn class_character(&mut self, open: usize) -> Result<u32, Fault> {
        match self.take() {
            Some('\\') => self.escape(self.at - 1),
            Some(character) => Ok(character.into()),
            None => Err(Fault::new(
                open..open + 1,
                "this `[` is never closed",
                "add `]`; a bracket itself is `\\[`",
            )),
        }
    }

    /// Reads a class from the letter after its backslash. Go's Perl classes are ASCII.
    pub(super) fn class_escape(&mut self, start: usize) -> Result<(), Fault> {
        let letter = self.take().unwrap_or_default();
        let negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9",
            's' => "\\t\\n\\f\\r ",
            'w' => "0-9A-Za-z_",
            _ => return self.unicode_class(start, negated),
        };
        self.write_class(negated, members);
        Ok(())
    }

    fn write_class(&mut self, negated: bool, members: &str) {
        self.write(format_args!("[{}{members}]", if negated { "^" } else { "" }));
    }

    fn unicode_class(&mut self, start: usize, negated: bool) -> Result<(), Fault> {
        let rest = self.rest();
        let name = match rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some((name, _)) => {
                self.at += name.len() + 2;
                name
            }
            None => &rest[..self.take().map_or(0, char::len_utf8)],
        };
        let Some(members) = unicode_members(name.strip_prefix('^').unwrap_or(name)) else {
            let help = "name a category, as in `\\p{Lu}`, or a script, as in `\\p{Greek}`";
            return Err(self.fault(start, "is not a Unicode class that Go knows", help));
        };
        self.write_class(negated != name.starts_with('^'), &members);
        Ok(())
    }

    /// Reads one escaped character, from after its backslash.
    pub(super) fn escape(&mut self, start: usize) -> Result<u32, Fault> {
        let is_octal = |character| matches!(character, '0'..='7');
        let Some(letter) = self.take() else {
            return Err(self.fault(start, "ends the pattern", "a backslash itself is `\\\\`"));
        };
        let help = match letter {
            'a' => return Ok(0x07),
            'f' => return Ok(0x0C),
            'n' => return Ok(0x0A),
            'r' => return Ok(0x0D),
            't' => return Ok(0x09),
            'v' => return Ok(0x0B),
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => return Ok(letter.into()),
            _ if letter == '0' || is_octal(letter) && self.rest().starts_with(is_octal) => {
                self.at += self.rest().chars().take(2).take_while(|next| is_octal(*next)).count();
                return Ok(u32::from_str_radix(&self.pattern[start + 1..self.at], 8).unwrap_or(0));
            }
            'x' => match self.hexadecimal() {
                Some(code) => return Ok(code),
                None => "write `\\xHH`, or `\\x{H...}` up to 10FFFF",
            },
            '1'..='9' | 'k' | 'g' => "Go has no back-references: repeat the pattern",
            'Z' => "the end of the text is `\\z`",
            'u' | 'U' => "write the character itself, or `\\x{H...}`",
            'e' => "the escape character is `\\x1b`",
            'h' => "a blank is `[ \\t]`",
            _ if CLASS_LETTERS.contains(&letter) => {
                let cause = "is a class, and can't end a range";
                return Err(self.fault(start, cause, "a hyphen itself goes last in the class"));
            }
            _ => "remove the backslash; a backslash itself is `\\\\`",
        };
        Err(self.fault(start, "is not an escape that Go knows here", help))
    }

    fn hexadecimal(&mut self) -> Option<u32> {
        let rest = self.rest();
        let (digits, braces) = match rest.strip_prefix('{') {
            Some(rest) => (rest.split_once('}')?.0, 2),
            None => (rest.get(..2)?, 0),
        };
        if digits.starts_with('+') {
            return None;
        }
        let code = u32::from_str_radix(digits, 16).ok()?;
        self.at += digits.len() + braces;
        (code <= u32::from(char::MAX)).then_some(code)
    }
}

/// The class in Rust's dialect. Go has come to ignore case and blanks in a name, and Alloy holds
/// both an older and a newer `regexp`, so what either of them takes is taken.
fn unicode_members(name: &str) -> Option<String> {
    let name = name.replace(['_', '-', ' '], "").to_ascii_lowercase();
    if name.starts_with("is") || !name.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    if matches!(name.as_str(), "cs" | "surrogate") {
        return Some(NOTHING.to_owned());
    }
    let known = |members: &String| regex_syntax::parse(members).is_ok();
    let may_be_script = name.len() != 4 || SHORT_SCRIPTS.contains(&name.as_str());
    let script = may_be_script.then(|| format!("\\p{{sc={name}}}"));
    Some(format!("\\p{{gc={name}}}")).filter(known).or_else(|| script.filter(known))
}
