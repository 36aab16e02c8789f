//! Reads a systemd unit and its drop-ins into their settings.

use alloy_host_syntax::{Location, Span};

/// One word of a setting's value, without its quotes.
#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub at: Location,
}

#[derive(Debug)]
pub struct Setting {
    pub key: String,
    in_service: bool,
    pub words: Vec<Word>,
    /// Its first line.
    pub at: Location,
}

impl Setting {
    pub fn first(&self) -> &str {
        self.words.first().map_or("", |word| &word.text)
    }

    pub fn is_on(&self) -> bool {
        ["1", "yes", "y", "true", "t", "on"].iter().any(|on| self.first().eq_ignore_ascii_case(on))
    }
}

#[derive(Debug, Default)]
pub struct UnitFile {
    /// The settings of every section. The methods see those of `[Service]`.
    pub settings: Vec<Setting>,
}

impl UnitFile {
    /// The unit's text, then its drop-ins' in the order that they apply.
    pub fn parse<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut service = Self::default();
        for (file, text) in (0..).zip(texts) {
            let mut in_service = false;
            for line in logical_lines(text) {
                let Some(&(first, start)) = line.first() else { continue };
                if first.starts_with('[') {
                    in_service = first == "[Service]";
                } else if let Some((key, _)) = first.split_once('=') {
                    let characters = line
                        .iter()
                        .flat_map(|&(part, at)| {
                            let joint = std::iter::once((at + part.len(), ' '));
                            part.char_indices().map(move |(i, c)| (at + i, c)).chain(joint)
                        })
                        .skip_while(|(at, _)| *at <= start + key.len());
                    service.settings.push(Setting {
                        key: key.trim().to_owned(),
                        in_service,
                        words: words(characters, file),
                        at: Location {
                            file,
                            span: Span::new(start, start + first.trim_end().len()),
                        },
                    });
                }
            }
        }
        service
    }

    /// The assignments of a key that hold: an empty one clears those before it.
    pub fn all(&self, key: &str) -> Vec<&Setting> {
        let named = self.settings.iter().rev().filter(|it| it.in_service && it.key == key);
        let mut held: Vec<_> = named.take_while(|setting| !setting.words.is_empty()).collect();
        held.reverse();
        held
    }

    pub fn last(&self, key: &str) -> Option<&Setting> {
        self.all(key).pop()
    }

    pub fn words(&self, key: &str) -> impl Iterator<Item = &Word> {
        self.all(key).into_iter().flat_map(|setting| &setting.words)
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.last(key).is_some_and(Setting::is_on)
    }
}

/// Each is the physical lines that backslashes join, with their offsets, less the comments.
fn logical_lines(text: &str) -> Vec<Vec<(&str, usize)>> {
    let mut lines: Vec<Vec<_>> = Vec::new();
    let (mut end, mut continued) = (0, false);
    for physical in physical_lines(text) {
        end += physical.len();
        let line = physical.trim_start_matches([' ', '\t', '\u{feff}']);
        let start = end - line.len();
        let line = line.trim_end_matches(['\r', '\n']);
        if line.starts_with(['#', ';']) {
            continue;
        }
        let continues = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
        let line =
            if continues { line.strip_suffix('\\').unwrap_or(line) } else { line.trim_end() };
        match lines.last_mut() {
            Some(last) if continued => last.push((line, start)),
            _ => lines.push(vec![(line, start)]),
        }
        continued = continues;
    }
    lines
}

/// The lines, each with its break. A CR by itself is a break too.
fn physical_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').flat_map(|line| {
        let has_lone_return = line.trim_end().contains('\r');
        line.split_inclusive(if has_lone_return { '\r' } else { '\n' })
    })
}

/// Splits at blanks outside quotes.
pub fn words(mut characters: impl Iterator<Item = (usize, char)>, file: u32) -> Vec<Word> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None, None);
    while let Some((at, character)) = characters.next() {
        if quote.is_none() && character.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let empty = || Word { text: String::new(), at: Location { file, span: Span::new(at, at) } };
        let Word { text, at: Location { span, .. } } = word.get_or_insert_with(empty);
        span.end = (at + character.len_utf8()) as u32;
        match character {
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            '\\' => text.extend(characters.next().map(|(_, escaped)| escaped)),
            _ => text.push(character),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_joined_around_comments_and_a_drop_in_clears_a_key() {
        let unit = "[Unit]\r\nUser=no\r\n[Service]\r\nUser = a\r\nX=1 \\\r\n# c\r\n \"2 3\"'4'\r\n";
        let service = UnitFile::parse([unit, "[Service]\nUser=\n"]);

        let words: Vec<_> = service.words("X").map(|word| word.text.as_str()).collect();
        assert_eq!(words, ["1", "2 34"]);
        let last = service.words("X").last().unwrap();
        assert_eq!(last.at.span.text(unit), "\"2 3\"'4'");
        assert!(service.last("User").is_none());
    }
}
