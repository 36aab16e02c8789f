//! What Alloy finds without evaluating anything: syntax, component names and references.

use std::fs;
use std::path::Path;

use crate::syntax::{self, Block, Problem, Source};

pub const DEPRECATED: &str = "this stdlib function is deprecated";

const COMPONENTS: &str = include_str!("components.txt");
const SETTINGS: &str = "argument declare export foreach http import.file import.git import.http \
    import.string livedebugging logging remotecfg tracing";
const STANDARD_NAMES: &str =
    "true false null argument array coalesce constants convert encoding file json_path string sys";
const DEPRECATED_NAMES: &str = "base64_decode concat env format join json_decode nonsensitive \
    replace split to_lower to_upper trim trim_prefix trim_space trim_suffix yaml_decode";

pub struct Config {
    pub blocks: Vec<Block>,
    pub syntax_errors: Vec<Problem>,
}

impl Config {
    /// Reads a file, or the `*.alloy` files at the top of a directory.
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut files = match fs::read_dir(path) {
            Ok(entries) => entries
                .flatten()
                .map(|entry| entry.path())
                .filter(|file| file.extension().is_some_and(|extension| extension == "alloy"))
                .collect(),
            Err(_) => vec![path.to_owned()],
        };
        files.sort();
        let mut config = Self { blocks: Vec::new(), syntax_errors: Vec::new() };
        for file in files {
            let name = file.display().to_string();
            let text = fs::read_to_string(&file)
                .map_err(|error| format!("reading config path {name:?}: {error}"))?;
            match syntax::parse(Source { name, text }) {
                Ok(blocks) => config.blocks.extend(blocks),
                Err(problem) => config.syntax_errors.push(problem),
            }
        }
        Ok(config)
    }

    pub fn check(&self) -> Vec<Problem> {
        let mut problems = self.syntax_errors.clone();
        if problems.is_empty() {
            check_module(&self.blocks, &[], &mut problems);
        }
        problems
    }
}

pub fn is_component(block: &Block) -> bool {
    !among(SETTINGS, &block.name)
}

fn check_module(blocks: &[Block], outer: &[&Block], problems: &mut Vec<Problem>) {
    let defines = |block: &&Block| block.name == "declare" || block.name.starts_with("import.");
    let definitions: Vec<&Block> = blocks.iter().filter(defines).chain(outer.to_vec()).collect();
    for (index, block) in blocks.iter().enumerate() {
        let name = &block.name;
        let is_defined = definitions.iter().any(|known| known.label == first_word(name));
        if is_component(block) && !among(COMPONENTS, name) && !is_defined {
            let message = format!("cannot find the definition of component name {name:?}");
            problems.push(block.at.error(message));
        } else if is_component(block) && block.label.is_empty() {
            problems.push(block.at.error(format!("component {name:?} must have a label")));
        } else if blocks[..index].iter().any(|earlier| earlier.id() == block.id()) {
            problems.push(block.at.error(format!("block {} already declared", block.id())));
        }
        match name.as_str() {
            "declare" => check_module(&block.blocks, &definitions, problems),
            "foreach" => {}
            _ => check_references(block, blocks, problems),
        }
    }
}

fn check_references(block: &Block, module: &[Block], problems: &mut Vec<Problem>) {
    for (name, at) in block.names() {
        if module.iter().any(|other| format!("{name}.").starts_with(&format!("{}.", other.id()))) {
            continue;
        }
        if among(DEPRECATED_NAMES, name) {
            problems.push(at.warning(DEPRECATED));
        } else if !among(STANDARD_NAMES, first_word(name)) {
            problems
                .push(at.error(format!("component {name:?} does not exist or is out of scope")));
        }
    }
}

fn first_word(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

fn among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}
