//! Regular expressions in the dialect of Go's `regexp`, which is not that of Rust's `regex`.

mod class;
#[cfg(test)]
mod tests;

use std::fmt::{Display, Write};

use super::Fault;
use super::fault::shown;

const MAX_REPEAT: u32 = 1000;
const MAX_CAPTURE_DEPTH: usize = 999;

/// The capturing groups of a pattern.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Groups<'a> {
    /// In order, from group 1.
    pub names: Vec<Option<&'a str>>,
}

impl<'a> Groups<'a> {
    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn named(&self) -> impl Iterator<Item = &'a str> {
        self.names.iter().flatten().copied()
    }
}

pub fn check(pattern: &str) -> Result<Groups<'_>, Fault> {
    Ok(RegexParser::read(pattern, None)?.groups)
}

/// A pattern that means to Rust's `regex` what `pattern` means to Go. Groups keep their numbers,
/// and lose their names, which [`check`] gives.
fn translate(pattern: &str) -> Result<String, Fault> {
    Ok(RegexParser::read(pattern, Some(String::new()))?.rust.unwrap_or_default())
}

/// None if Go refuses the pattern, or if it is too large to be worth running.
pub fn to_regex(pattern: &str) -> Option<regex::Regex> {
    regex::RegexBuilder::new(&translate(pattern).ok()?).size_limit(1 << 20).build().ok()
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multi_line: bool,
    dot_matches_newline: bool,
    swap_greed: bool,
}

/// What a repetition would repeat.
#[derive(Clone, Copy)]
struct Atom {
    /// The largest product of nested counts within.
    copies: u32,
    /// It is a repetition itself.
    repeated: bool,
    /// Where it starts in the translation.
    from: usize,
}

/// An open group, with the state of the pattern around it.
struct Group {
    at: usize,
    from: usize,
    captures: bool,
    flags: Flags,
    copies: u32,
}

#[derive(Default)]
struct RegexParser<'a> {
    pattern: &'a str,
    at: usize,
    /// The translation, if one is wanted.
    rust: Option<String>,
    groups: Groups<'a>,
    open: Vec<Group>,
    open_captures: usize,
    flags: Flags,
    last: Option<Atom>,
    /// The most copies of any atom in the open group, but for `last`.
    copies: u32,
    /// Where the last repetition operator starts and ends.
    repeat: Option<(usize, usize)>,
    /// No `:]` follows, so it need not be looked for again.
    past_named_classes: bool,
}

impl<'a> RegexParser<'a> {
    fn read(pattern: &'a str, rust: Option<String>) -> Result<Self, Fault> {
        let mut parser = Self { pattern, rust, ..Self::default() };
        while let Some(character) = parser.take() {
            parser.item(character, parser.at - character.len_utf8())?;
        }
        match parser.open.last() {
            None => Ok(parser),
            Some(group) => Err(Fault::new(
                group.at..group.at + 1,
                "this `(` is never closed",
                "add `)`; a parenthesis itself is `\\(`, or `[(]`",
            )),
        }
    }

    fn item(&mut self, character: char, start: usize) -> Result<(), Fault> {
        let Flags { multi_line, dot_matches_newline, .. } = self.flags;
        match character {
            '(' => self.open_group(start)?,
            ')' => self.close_group(start)?,
            '|' => {
                self.end_atom();
                self.write('|');
            }
            '^' => self.atom(if multi_line { "(?m:^)" } else { "^" }),
            '$' => self.atom(if multi_line { "(?m:$)" } else { "$" }),
            '.' => self.atom(if dot_matches_newline { "(?s:.)" } else { "." }),
            '[' => self.class(start)?,
            '*' | '+' | '?' => self.repetition(start, 1)?,
            '{' => match self.counts(start)? {
                Some(copies) => self.repetition(start, copies)?,
                None => self.literal(character.into()),
            },
            '\\' => self.backslash(start)?,
            _ => self.literal(character.into()),
        }
        Ok(())
    }

    fn rest(&self) -> &'a str {
        &self.pattern[self.at..]
    }

    fn take(&mut self) -> Option<char> {
        let character = self.rest().chars().next()?;
        self.at += character.len_utf8();
        Some(character)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    /// Says that what was read since `start` is wrong, as "`piece` `cause`".
    fn fault(&self, start: usize, cause: &str, help: &str) -> Fault {
        Fault::new(
            start..self.at,
            format!("{} {cause}", shown(&self.pattern[start..self.at])),
            help,
        )
    }

    fn write(&mut self, text: impl Display) {
        if let Some(rust) = &mut self.rust {
            let _ = write!(rust, "{text}");
        }
    }

    fn written(&self) -> usize {
        self.rust.as_ref().map_or(0, String::len)
    }

    fn end_atom(&mut self) {
        self.copies = self.copies.max(self.last.take().map_or(0, |atom| atom.copies));
    }

    fn atom(&mut self, rust: &str) {
        self.end_atom();
        self.last = Some(Atom { copies: 1, repeated: false, from: self.written() });
        self.write(rust);
    }

    /// An atom that `(?i)` bears on.
    fn cased_atom<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.atom(if self.flags.ignore_case { "(?i:" } else { "" });
        let written = write(self);
        self.write(if self.flags.ignore_case { ")" } else { "" });
        written
    }

    fn literal(&mut self, code: u32) {
        self.cased_atom(|parser| match char::from_u32(code) {
            Some(character) => parser.write(class::Escaped(character)),
            None => parser.write(class::NOTHING),
        });
    }

    fn backslash(&mut self, start: usize) -> Result<(), Fault> {
        for (letter, rust) in [("A", "\\A"), ("z", "\\z"), ("b", "(?-u:\\b)"), ("B", "(?-u:\\B)")] {
            if self.eat(letter) {
                self.atom(rust);
                return Ok(());
            }
        }
        if self.eat("Q") {
            while !self.eat("\\E")
                && let Some(character) = self.take()
            {
                self.literal(character.into());
            }
        } else if self.rest().starts_with(class::CLASS_LETTERS) {
            self.cased_atom(|parser| parser.class_escape(start))?;
        } else {
            let code = self.escape(start)?;
            self.literal(code);
        }
        Ok(())
    }

    /// Reads the rest of `{n}`, `{n,}` or `{n,m}`, and gives how many copies that makes.
    /// Any other brace is a literal.
    fn counts(&mut self, start: usize) -> Result<Option<u32>, Fault> {
        let number = |digits: &str| {
            let plain = digits == "0" || digits.starts_with(|first| matches!(first, '1'..='9'));
            (plain && !digits.contains(',')).then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let rest = self.rest();
        let after = rest.trim_start_matches(|found: char| found.is_ascii_digit() || found == ',');
        let inside = &rest[..rest.len() - after.len()];
        let counts = match inside.split_once(',') {
            None => (number(inside), number(inside)),
            Some((least, "")) => (number(least), number(least).map(|least| least.max(1))),
            Some((least, most)) => (number(least), number(most)),
        };
        let ((Some(least), Some(most)), true) = (counts, after.starts_with('}')) else {
            return Ok(None);
        };
        self.at += inside.len() + 1;
        if least > most {
            return Err(self.fault(start, "counts backwards", "put the smaller count first"));
        }
        Ok(Some(most))
    }

    fn repetition(&mut self, start: usize, times: u32) -> Result<(), Fault> {
        let operator = &self.pattern[start..self.at];
        let lazy = self.eat("?");
        if let Some((first, end)) = self.repeat.replace((start, self.at))
            && end == start
        {
            let help = "Go has no possessive repetition: remove one, or put the first in `(?:...)`";
            return Err(self.fault(first, "repeats a repetition", help));
        }
        let Some(atom) = self.last else {
            let help = match operator {
                "*" => "this is no glob: any text is `.*`, and a star itself is `[*]`",
                _ => "to match the character itself, put a backslash before it",
            };
            return Err(self.fault(start, "has nothing before it to repeat", help));
        };
        let copies = atom.copies.saturating_mul(times).max(1);
        if copies > MAX_REPEAT {
            let help = "use `*` or `+`; nested counts multiply";
            return Err(self.fault(start, "repeats more than Go's limit of 1000 times", help));
        }
        if let (Some(rust), true) = (&mut self.rust, atom.repeated) {
            rust.insert_str(atom.from, "(?:");
            rust.push(')');
        }
        self.write(operator);
        self.write(if lazy == self.flags.swap_greed { "" } else { "?" });
        self.last = Some(Atom { copies, repeated: true, ..atom });
        Ok(())
    }

    fn open_group(&mut self, at: usize) -> Result<(), Fault> {
        let flags = self.flags;
        self.foreign_group(at)?;
        let captures = if self.eat("?P<") || self.eat("?<") {
            let name = self.group_name(at)?;
            self.groups.names.push(Some(name));
            true
        } else if !self.eat("?") {
            self.groups.names.push(None);
            true
        } else if self.flags(at)? == ':' {
            false
        } else {
            return Ok(());
        };
        self.open_captures += usize::from(captures);
        if self.open_captures > MAX_CAPTURE_DEPTH {
            return Err(self.fault(at, "is nested deeper than Go allows", "use fewer groups"));
        }
        self.end_atom();
        let copies = std::mem::replace(&mut self.copies, 1);
        self.open.push(Group { at, from: self.written(), captures, flags, copies });
        self.write(if captures { "(" } else { "(?:" });
        Ok(())
    }

    /// Names the groups of other dialects.
    fn foreign_group(&mut self, start: usize) -> Result<(), Fault> {
        const WITHOUT_LOOKING: &str = "match the text itself; to leave something out, match it and \
                                       turn the action round, as `drop` for `keep`";
        let (cause, help) = if !self.rest().starts_with('?') {
            return Ok(());
        } else if self.eat("?=") || self.eat("?!") {
            ("is a look-ahead, which Go's regular expressions lack", WITHOUT_LOOKING)
        } else if self.eat("?<=") || self.eat("?<!") {
            ("is a look-behind, which Go's regular expressions lack", WITHOUT_LOOKING)
        } else if self.eat("?>") {
            ("is an atomic group, which Go's regular expressions lack", "use `(?:`")
        } else if self.eat("?P=") {
            ("is a back-reference, which Go's regular expressions lack", "repeat the pattern")
        } else {
            return Ok(());
        };
        Err(self.fault(start, cause, help))
    }

    fn group_name(&mut self, start: usize) -> Result<&'a str, Fault> {
        let help = "write `(?P<name>...)`, with a name of ASCII letters, digits and `_`";
        let Some((name, _)) = self.rest().split_once('>') else {
            return Err(self.fault(start, "has no `>` to end its name", help));
        };
        self.at += name.len() + 1;
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return Err(self.fault(start, "is not a valid name for a group", help));
        }
        Ok(name)
    }

    /// Reads flags, and gives the `:` or `)` that ends them.
    fn flags(&mut self, start: usize) -> Result<char, Fault> {
        let (mut on, mut previous) = (true, None);
        loop {
            let character = self.take();
            match character {
                Some('i') => self.flags.ignore_case = on,
                Some('m') => self.flags.multi_line = on,
                Some('s') => self.flags.dot_matches_newline = on,
                Some('U') => self.flags.swap_greed = on,
                Some('-') if on => on = false,
                Some(end @ (':' | ')')) if previous != Some('-') => return Ok(end),
                _ => {
                    let help = "Go has `(?:...)`, `(?P<name>...)` and the flags i, m, s and U";
                    return Err(self.fault(start, "starts no group that Go knows", help));
                }
            }
            previous = character;
        }
    }

    fn close_group(&mut self, start: usize) -> Result<(), Fault> {
        let Some(group) = self.open.pop() else {
            let help = "remove it; a parenthesis itself is `\\)`, or `[)]`";
            return Err(self.fault(start, "closes no group", help));
        };
        self.end_atom();
        self.write(')');
        self.open_captures -= usize::from(group.captures);
        self.flags = group.flags;
        let copies = std::mem::replace(&mut self.copies, group.copies);
        self.last = Some(Atom { copies, repeated: false, from: group.from });
        Ok(())
    }
}
