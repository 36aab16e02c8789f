//! One rendering of a template.

mod calls;
mod expressions;
mod loops;
mod statements;
mod variables;

use std::collections::BTreeMap;

use alloy_host_syntax::Span;
use minijinja::machinery::ast;
use rustc_hash::FxHashMap;

use crate::assume::Assumptions;
use crate::value::Value;
use crate::{Branch, BranchKind, Piece, Plan, Template, Variables};

/// The work of one rendering is limited to this, and to `WORK_OF_A_BYTE` for each of the template's
/// bytes. A step costs one, and so does each `BYTES_OF_A_STEP` of a value that the step handles.
const BASE_WORK: usize = 1_000_000;
const WORK_OF_A_BYTE: usize = 4;
const BYTES_OF_A_STEP: usize = 8;
/// Counts nested statements, expressions, macros and variables together.
const MAX_DEPTH: usize = 160;

#[derive(Debug, Default)]
pub struct Rendering {
    pub pieces: Vec<Piece>,
    /// The branches that depended on something unknown.
    pub branches: Vec<Branch>,
    /// What could not be evaluated, each with the first place that has it.
    pub skipped: BTreeMap<Skipped, Span>,
    pub work: usize,
    /// The rendering stopped at its limit of work or of nesting, so its output means nothing.
    pub is_cut_short: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skipped {
    /// `include`, `import` or `extends`, which would read another file.
    Tag(&'static str),
    /// A filter, a test or a function that we lack or never run, such as `lookup`.
    Call(String),
    Variable(String),
}

impl Rendering {
    /// The conditions that led to a branch, with that branch, from the outermost in.
    pub fn conditions_around(&self, branch: Option<usize>) -> Vec<Branch> {
        let indexes = std::iter::successors(branch, |index| self.branches[*index].parent);
        let mut path: Vec<_> = indexes.map(|index| self.branches[index].clone()).collect();
        path.retain(|branch| branch.kind == BranchKind::Condition);
        path.reverse();
        path
    }
}

impl Template<'_> {
    pub fn render(&self, variables: &Variables, plan: &Plan) -> Rendering {
        let mut state = State {
            variables,
            resolved: FxHashMap::default(),
            assumptions: Assumptions::new(plan),
            rendering: Rendering::default(),
            max_work: BASE_WORK + WORK_OF_A_BYTE * self.body.len(),
            depth: 0,
            branch: None,
        };
        let pieces = Renderer::new(self, &mut state, None).capture(self.statements());
        Rendering { pieces, ..state.rendering }
    }
}

/// What a template shares with the templates in its variables.
struct State<'s> {
    variables: &'s Variables,
    resolved: FxHashMap<String, Value>,
    assumptions: Assumptions<'s>,
    rendering: Rendering,
    max_work: usize,
    depth: usize,
    /// The innermost branch around the statement that is running.
    branch: Option<usize>,
}

type Scope<'t> = FxHashMap<&'t str, Value>;

struct Renderer<'r, 's, 't> {
    template: &'t Template<'t>,
    state: &'r mut State<'s>,
    /// If the template is a variable's value: the place in the main template that uses it.
    used_at: Option<Span>,
    scopes: Vec<Scope<'t>>,
    macros: Vec<Macro<'t>>,
    output: Vec<Piece>,
    /// How many loops over unknown items are running.
    unknown_loops: usize,
    /// Whether the expression of a `{{ }}` is being evaluated.
    is_emitting: bool,
    /// Set by `break` or `continue`, until the loop has seen it.
    jump: Option<Jump>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Break,
    Continue,
}

#[derive(Clone, Copy)]
struct Macro<'t> {
    syntax: &'t ast::Macro<'t>,
    /// How many scopes were open where it was defined. It sees only those.
    scopes: usize,
}

impl<'r, 's, 't> Renderer<'r, 's, 't> {
    fn new(template: &'t Template<'t>, state: &'r mut State<'s>, used_at: Option<Span>) -> Self {
        let (scopes, macros, output) = (vec![Scope::default()], Vec::new(), Vec::new());
        Self {
            template,
            state,
            used_at,
            scopes,
            macros,
            output,
            unknown_loops: 0,
            is_emitting: false,
            jump: None,
        }
    }

    fn place(&self, span: minijinja::machinery::Span) -> Span {
        self.used_at.unwrap_or_else(|| self.template.span(span))
    }

    /// Counts a step that handles so many bytes. False once the rendering has to stop.
    fn spend(&mut self, bytes: usize) -> bool {
        let State { rendering, max_work, depth, .. } = &mut *self.state;
        rendering.work = rendering.work.saturating_add(1 + bytes / BYTES_OF_A_STEP);
        rendering.is_cut_short |= rendering.work > *max_work || *depth > MAX_DEPTH;
        !rendering.is_cut_short
    }

    fn skip(&mut self, what: Skipped, at: Span) {
        self.state.rendering.skipped.entry(what).or_insert(at);
    }

    /// Decides a condition, and runs `then` on the result. If the decision rested on an assumption,
    /// it is recorded as a branch.
    fn branch<T>(
        &mut self,
        at: Span,
        kind: BranchKind,
        condition: impl FnOnce(&mut Self) -> Value,
        then: impl FnOnce(&mut Self, bool) -> T,
    ) -> T {
        let outer = self.state.branch;
        let is_taken = self.enter_branch(at, kind, condition);
        let result = then(self, is_taken);
        self.state.branch = outer;
        result
    }

    /// The caller restores `state.branch` when the branch ends.
    fn enter_branch(
        &mut self,
        at: Span,
        kind: BranchKind,
        condition: impl FnOnce(&mut Self) -> Value,
    ) -> bool {
        let assumptions = &mut self.state.assumptions;
        let (outer_wish, first_answer) = (assumptions.wish, assumptions.used.len());
        assumptions.wish = assumptions.wish_at(at, kind);
        let condition = condition(self);
        let is_taken = self.state.assumptions.holds(&condition);
        self.state.assumptions.wish = outer_wish;
        let answers = self.state.assumptions.used.split_off(first_answer);
        if !answers.is_empty() && self.used_at.is_none() {
            let State { rendering, branch, .. } = &mut *self.state;
            let parent = branch.replace(rendering.branches.len());
            rendering.branches.push(Branch { kind, at, is_taken, parent, answers });
        }
        is_taken
    }
}
