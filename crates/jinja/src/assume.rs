//! What one rendering assumes about unknown values.
//!
//! Each question is answered once, so two `if`s that ask the same thing go the same way.

use alloy_host_syntax::Span;
use rustc_hash::FxHashMap;

use crate::value::{Value, fingerprint};

/// A question about the unknown value with this id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    IsTrue(u64),
    IsDefined(u64),
    /// The second number stands for a known value.
    Equals(u64, u64),
    HasSeveralItems(u64),
}

pub type Answer = (Question, bool);

/// A place where a rendering went one way, and another rendering may go the other.
#[derive(Clone, Debug)]
pub struct Branch {
    pub kind: BranchKind,
    /// The whole statement or expression.
    pub at: Span,
    pub is_taken: bool,
    /// The branch around this one, as an index into the rendering's branches.
    pub parent: Option<usize>,
    /// The answers that decided it, in the order that they were asked for.
    pub(crate) answers: Vec<Answer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BranchKind {
    /// It is taken if the condition is true.
    Condition,
    /// It is taken if the loop has several items. Otherwise the loop has one.
    Loop,
}

/// How a rendering is to answer. The default takes every branch that it comes to.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    answers: FxHashMap<Question, bool>,
    /// Whether to take the branch at a place, as far as the answers leave a choice.
    wishes: FxHashMap<(Span, BranchKind), bool>,
    otherwise: Otherwise,
}

/// What to do at a branch that a plan says nothing of.
#[derive(Clone, Copy, Debug, Default)]
pub enum Otherwise {
    #[default]
    Take,
    Leave,
    /// Choose by chance, from this seed.
    Random(u64),
}

impl Plan {
    pub fn new(otherwise: Otherwise) -> Self {
        Self { otherwise, ..Self::default() }
    }

    /// Makes the rendering go the way of these branches. If that conflicts with what is already
    /// planned, nothing changes and the result is false.
    pub fn follow(&mut self, path: &[Branch]) -> bool {
        let answers = || path.iter().flat_map(|branch| &branch.answers);
        let conflicts =
            |(question, answer): &Answer| self.answers.get(question).is_some_and(|it| it != answer);
        if answers().any(conflicts) {
            return false;
        }
        self.answers.extend(answers().copied());
        self.wishes.extend(path.iter().map(|branch| ((branch.at, branch.kind), branch.is_taken)));
        true
    }
}

pub struct Assumptions<'p> {
    plan: &'p Plan,
    answers: FxHashMap<Question, bool>,
    /// For an unknown value, the known value that it is assumed to equal.
    equals: FxHashMap<u64, u64>,
    /// The answers that the conditions under evaluation have used so far.
    pub used: Vec<Answer>,
    /// The outcome that the condition under evaluation should have, if there is a choice.
    pub wish: bool,
}

impl<'p> Assumptions<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let (answers, equals, used) = Default::default();
        Self { plan, answers, equals, used, wish: true }
    }

    pub fn wish_at(&self, at: Span, kind: BranchKind) -> bool {
        match (self.plan.wishes.get(&(at, kind)), self.plan.otherwise) {
            (Some(wish), _) => *wish,
            (None, Otherwise::Take) => true,
            (None, Otherwise::Leave) => false,
            (None, Otherwise::Random(seed)) => fingerprint((seed, at, kind)) & 1 == 1,
        }
    }

    /// Whether a value is true, or is assumed to be.
    pub fn holds(&mut self, value: &Value) -> bool {
        value.truth().unwrap_or_else(|unknown| {
            let wish = self.wish != unknown.is_negated;
            unknown.truth.is_none_or(|question| self.ask(question, wish)) != unknown.is_negated
        })
    }

    /// As `holds`, but the value is assumed to be true unless a plan or an earlier answer objects.
    pub fn holds_if_possible(&mut self, value: &Value) -> bool {
        let outer_wish = std::mem::replace(&mut self.wish, true);
        let holds = self.holds(value);
        self.wish = outer_wish;
        holds
    }

    fn ask(&mut self, question: Question, wish: bool) -> bool {
        if let Some((cause, answer)) = self.implied(question) {
            self.used.push((cause, answer));
            return answer && !matches!(question, Question::Equals(..));
        }
        let planned = self.plan.answers.get(&question).copied();
        let answer = *self.answers.entry(question).or_insert(planned.unwrap_or(wish));
        if answer && let Question::Equals(id, known) = question {
            self.equals.insert(id, known);
        }
        self.used.push((question, answer));
        answer
    }

    /// An earlier answer that settles a question.
    fn implied(&self, question: Question) -> Option<Answer> {
        let (cause, answer) = match question {
            Question::IsTrue(id) => (Question::IsDefined(id), false),
            Question::IsDefined(id) => (Question::IsTrue(id), true),
            // A value that equals one thing equals no other.
            Question::Equals(id, _) => (Question::Equals(id, *self.equals.get(&id)?), true),
            Question::HasSeveralItems(_) => return None,
        };
        let is_settled = cause != question && self.answers.get(&cause) == Some(&answer);
        if is_settled { Some((cause, answer)) } else { None }
    }
}
