//! Small grammars of strings. Each refuses only what Alloy's own parser of it surely does.

mod connections;
mod exposition;
mod kubernetes;
mod logs;
mod names;
mod network;

pub use connections::*;
pub use exposition::*;
pub use kubernetes::*;
pub use logs::*;
pub use names::*;
pub use network::*;

/// What is wrong, to follow the argument's name, and what to do.
#[derive(Debug, PartialEq)]
pub struct Flaw(pub &'static str, pub &'static str);

type Verdict = Result<(), Flaw>;
pub type Grammar = fn(&str) -> Verdict;

fn unless(is_fine: bool, problem: &'static str, help: &'static str) -> Verdict {
    if is_fine { Ok(()) } else { Err(Flaw(problem, help)) }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Letters, digits and the given signs.
fn is_made_of(text: &str, signs: &str) -> bool {
    text.chars().all(|sign| sign.is_ascii_alphanumeric() || signs.contains(sign))
}
