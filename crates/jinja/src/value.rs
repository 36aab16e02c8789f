//! Values that are known, unknown, or known in part.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use crate::assume::Question;
use crate::{Origin, Piece, python};

/// A value that would be larger, in bytes, or nested deeper, is taken as unknown.
pub const MAX_SIZE: usize = 8 << 20;
const MAX_DEPTH: usize = 70;
/// A longer text is not taken apart into its characters.
const MAX_SPELLED_OUT: usize = 64 << 10;
/// What each value adds to a size, whatever it holds.
const OVERHEAD: usize = 8;

#[derive(Clone, Debug)]
pub enum Value {
    Undefined,
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Rc<str>),
    /// Text that a macro or a block wrote, or that has unknown parts.
    Output(Rc<Collection<Piece>>),
    List(Rc<Collection<Value>>),
    Map(Rc<Collection<(Value, Value)>>),
    /// An index into the renderer's macros.
    Macro(usize),
    Unknown(Unknown),
}

/// Items, with facts about them that would be costly to work out again.
#[derive(Debug)]
pub struct Collection<T> {
    pub items: Vec<T>,
    size: usize,
    depth: usize,
    is_known: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unknown {
    /// Made from the way to the value, so that the same expression gives the same number.
    pub id: u64,
    /// The question that decides whether the value is true. `None` if it is sure to be.
    pub truth: Option<Question>,
    /// The value is true if the answer is no.
    pub is_negated: bool,
}

pub fn fingerprint(of: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(of)
}

impl Unknown {
    pub fn new(way: impl Hash) -> Self {
        let id = fingerprint(way);
        Self { id, truth: Some(Question::IsTrue(id)), is_negated: false }
    }

    pub fn answer_to(question: Question) -> Self {
        Self { truth: Some(question), ..Self::new(question) }
    }

    /// Another value that is true whenever this one is, such as its length.
    pub fn with_same_truth(self, way: impl Hash) -> Self {
        Self { id: fingerprint((self.id, way)), ..self }
    }

    pub fn negated(self) -> Self {
        Self { is_negated: !self.is_negated, ..self.with_same_truth("not") }
    }
}

impl Value {
    pub fn unknown(way: impl Hash) -> Self {
        Self::Unknown(Unknown::new(way))
    }

    pub fn text(text: impl Into<Rc<str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let items: Vec<_> = items.into_iter().take(MAX_SIZE / OVERHEAD + 1).collect();
        match measure(items.iter()) {
            Some((size, depth, is_known)) => {
                Self::List(Rc::new(Collection { items, size, depth, is_known }))
            }
            None => Self::unknown("too large"),
        }
    }

    /// The keys must differ.
    pub fn map(items: Vec<(Self, Self)>) -> Self {
        match measure(items.iter().flat_map(|(key, value)| [key, value])) {
            Some((size, depth, is_known)) => {
                Self::Map(Rc::new(Collection { items, size, depth, is_known }))
            }
            None => Self::unknown("too large"),
        }
    }

    pub fn output(items: Vec<Piece>) -> Self {
        let size = items.iter().map(|piece| OVERHEAD + piece.text.len()).sum();
        if size > MAX_SIZE {
            return Self::unknown("too large");
        }
        let is_known = !items.iter().any(Piece::is_unknown);
        Self::Output(Rc::new(Collection { items, size, depth: 0, is_known }))
    }

    /// The values as one text. The parts that are known stay known.
    pub fn concatenated<'v>(parts: impl IntoIterator<Item = &'v Self>) -> Self {
        Self::output(parts.into_iter().flat_map(Self::pieces).collect())
    }

    /// The value as text, piece by piece.
    pub fn pieces(&self) -> Vec<Piece> {
        match (self, self.to_text()) {
            (Self::Output(output), _) => output.items.clone(),
            (_, Some(text)) => vec![Piece::unplaced(text, Origin::Value)],
            (Self::Unknown(unknown), _) => vec![Piece::unplaced("", Origin::Unknown(unknown.id))],
            _ => vec![Piece::unplaced("", Origin::Unknown(fingerprint(self)))],
        }
    }

    /// Output that is wholly known becomes plain text, which is what operators and filters take.
    pub fn flattened(self) -> Self {
        match &self {
            Self::Output(_) => self.to_text().map_or(self, Self::Text),
            _ => self,
        }
    }

    /// Python's `str`, if all of the value is known.
    pub fn to_text(&self) -> Option<Rc<str>> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Output(output) if output.is_known => {
                Some(output.items.iter().map(|piece| &*piece.text).collect::<String>().into())
            }
            _ => python::repr(self).map(Rc::from),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match *self {
            Self::Int(number) => Some(number),
            Self::Bool(flag) => Some(flag.into()),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            _ => self.as_int().map(|number| number as f64),
        }
    }

    pub fn as_pairs(&self) -> Option<&[(Self, Self)]> {
        match self {
            Self::Map(map) => Some(&map.items),
            _ => None,
        }
    }

    /// What a loop over the value gives. `None` if that is not known.
    pub fn items(&self) -> Option<Vec<Self>> {
        Some(match self {
            Self::List(list) => list.items.clone(),
            Self::Map(map) => map.items.iter().map(|(key, _)| key.clone()).collect(),
            Self::Text(text) if text.len() > MAX_SPELLED_OUT => return None,
            Self::Text(text) => text.chars().map(|it| Self::text(it.to_string())).collect(),
            _ => return None,
        })
    }

    /// Whether it is true, or the unknown value that decides this.
    pub fn truth(&self) -> Result<bool, Unknown> {
        Ok(match self {
            Self::Undefined | Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::Output(output) if output.items.iter().any(|it| !it.text.is_empty()) => true,
            Self::Output(output) if output.is_known => false,
            Self::Output(_) => return Err(Unknown::new(self)),
            Self::List(list) => !list.items.is_empty(),
            Self::Map(map) => !map.items.is_empty(),
            Self::Macro(_) => true,
            Self::Unknown(unknown) if unknown.truth.is_none() => !unknown.is_negated,
            Self::Unknown(unknown) => return Err(*unknown),
        })
    }

    pub fn is_known(&self) -> bool {
        match self {
            Self::Unknown(_) => false,
            Self::Output(output) => output.is_known,
            Self::List(list) => list.is_known,
            Self::Map(map) => map.is_known,
            _ => true,
        }
    }

    /// Roughly its bytes, with shared parts counted each time.
    pub fn size(&self) -> usize {
        OVERHEAD
            + match self {
                Self::Text(text) => text.len(),
                Self::Output(output) => output.size,
                Self::List(list) => list.size,
                Self::Map(map) => map.size,
                _ => 0,
            }
    }

    fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth,
            Self::Map(map) => map.depth,
            _ => 0,
        }
    }
}

/// The size and depth of a collection, and whether all of it is known. `None` past a limit.
fn measure<'v>(items: impl Iterator<Item = &'v Value>) -> Option<(usize, usize, bool)> {
    let (mut size, mut depth, mut is_known) = (0_usize, 1, true);
    for item in items {
        size = size.saturating_add(item.size());
        depth = depth.max(item.depth() + 1);
        is_known &= item.is_known();
    }
    if size > MAX_SIZE || depth > MAX_DEPTH { None } else { Some((size, depth, is_known)) }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Undefined | Self::None => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Int(number) => number.hash(state),
            Self::Float(number) => number.to_bits().hash(state),
            Self::Text(text) => text.hash(state),
            Self::Output(output) => {
                output.items.iter().for_each(|piece| (&piece.text, piece.origin).hash(state));
            }
            Self::List(list) => list.items.hash(state),
            Self::Map(map) => map.items.hash(state),
            Self::Macro(index) => index.hash(state),
            Self::Unknown(unknown) => unknown.id.hash(state),
        }
    }
}
