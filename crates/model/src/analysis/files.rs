//! Parses the sources, and all that they import.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use alloy_host_syntax::{self as syntax, BinaryOperator, Expr, ExprKind, Span, Statement};
use rustc_hash::FxHashMap;

use super::pure;
use crate::load::{self, Document, Planned};
use crate::{Options, Source};

/// Bounds the work that a few lines can ask for.
const MAX_IMPORTED_FILES: usize = 1000;
const MAX_STRING_NESTING: u8 = 4;

pub struct File<'a> {
    /// The text of an `import.string` has the name of the file that holds it.
    pub name: &'a str,
    pub bytes: &'a [u8],
    pub tree: syntax::File<'a>,
    /// For the text of an `import.string`: the file that holds it, and the expression there.
    pub host: Option<(u32, Span)>,
    nesting: u8,
}

/// What became of an `import` block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Import {
    /// The files that make up the module.
    Read(Range<u32>),
    Unreadable {
        path: String,
        cause: io::ErrorKind,
        beside_config: bool,
    },
    /// Its text comes from the network, or is known only at run time.
    Unknown,
}

pub(super) struct Files<'a> {
    pub all: Vec<File<'a>>,
    /// How many of them are the caller's sources.
    pub given: usize,
    /// They are keyed by the file and the offset of the block.
    pub imports: FxHashMap<(u32, u32), Import>,
}

/// Keeps imported texts alive, and in place, while trees borrow them.
#[derive(Default)]
pub(super) struct Arena(OnceCell<Box<(String, Vec<u8>, Arena)>>);

struct Loader<'a> {
    files: Files<'a>,
    arena: &'a Arena,
    by_path: FxHashMap<PathBuf, Import>,
}

pub(super) fn load<'a>(sources: &[Source<'a>], options: &Options, arena: &'a Arena) -> Files<'a> {
    let all = sources.iter().map(|source| parse(*source)).collect();
    let files = Files { all, given: sources.len(), imports: FxHashMap::default() };
    let mut loader = Loader { files, arena, by_path: FxHashMap::default() };
    let mut next = 0;
    while let Some(file) = loader.files.all.get(next) {
        let mut wanted = Vec::new();
        find_imports(&file.tree.body, file.name, &mut wanted);
        for (offset, wanted) in wanted {
            let import = match wanted {
                _ if loader.files.all.len() >= sources.len() + MAX_IMPORTED_FILES => continue,
                Wanted::Text(text, span) => loader.embed(next, text, span),
                Wanted::Path(path, beside) if options.read_imports => match &options.planned {
                    Some(planned) => loader.read_planned(planned, &path),
                    None => loader.read(next, path, beside),
                },
                Wanted::Path(..) => continue,
            };
            loader.files.imports.insert((next as u32, offset), import);
        }
        next += 1;
    }
    loader.files
}

fn parse(Source { name, bytes }: Source) -> File {
    let tree = match syntax::decode(bytes) {
        Ok(text) => syntax::parse(text),
        Err(error) => syntax::File { errors: vec![error], ..syntax::File::default() },
    };
    File { name, bytes, tree, host: None, nesting: 0 }
}

enum Wanted {
    Text(String, Span),
    /// A path, and whether it was made from `module_path`.
    Path(String, bool),
}

fn find_imports(body: &[Statement], file: &str, wanted: &mut Vec<(u32, Wanted)>) {
    for block in body.iter().filter_map(Statement::as_block) {
        let argument = match block.name.as_str() {
            "import.file" => "filename",
            "import.string" => "content",
            "declare" | "foreach" | "template" => {
                find_imports(&block.body, file, wanted);
                continue;
            }
            _ => continue,
        };
        let Some(value) = block.attribute(argument).map(|found| &found.value) else { continue };
        let mut beside_config = false;
        let Some(text) = constant(value, file, &mut beside_config) else { continue };
        wanted.push(match argument {
            "content" => {
                (block.span.start, Wanted::Text(text.into_owned(), value.unwrapped().span))
            }
            _ => (block.span.start, Wanted::Path(text.into_owned(), beside_config)),
        });
    }
}

pub(super) fn directory_of(file: &str) -> &Path {
    Path::new(file).parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

/// The few kinds of expression that imports are written with. Nothing else is known this early.
fn constant<'a>(expr: &Expr<'a>, file: &'a str, beside_config: &mut bool) -> Option<Cow<'a, str>> {
    match &expr.unwrapped().kind {
        ExprKind::String(text) => Some(text.value()),
        ExprKind::Path(path) if path.as_str() == "module_path" => {
            *beside_config = true;
            Some(directory_of(file).to_string_lossy())
        }
        ExprKind::Binary { first, rest } => {
            let mut sum = constant(first, file, beside_config)?.into_owned();
            for operand in rest {
                (operand.operator == BinaryOperator::Add).then_some(())?;
                sum += &constant(&operand.value, file, beside_config)?;
            }
            Some(sum.into())
        }
        ExprKind::Call { callee, arguments, .. } => {
            let ExprKind::Path(function) = &callee.kind else { return None };
            let texts = arguments.iter().map(|argument| constant(argument, file, beside_config));
            pure::call(function.as_str(), &texts.collect::<Option<Vec<_>>>()?).map(Cow::Owned)
        }
        _ => None,
    }
}

impl<'a> Loader<'a> {
    fn add(&mut self, name: String, bytes: Vec<u8>) -> File<'a> {
        let (name, bytes, rest) =
            &**self.arena.0.get_or_init(|| Box::new((name, bytes, Arena::default())));
        self.arena = rest;
        parse(Source { name, bytes })
    }

    fn embed(&mut self, host: usize, text: String, span: Span) -> Import {
        let File { name, nesting, .. } = self.files.all[host];
        if nesting >= MAX_STRING_NESTING {
            return Import::Unknown;
        }
        let (file, index) =
            (self.add(name.to_owned(), text.into_bytes()), self.files.all.len() as u32);
        self.files.all.push(File { host: Some((host as u32, span)), nesting: nesting + 1, ..file });
        Import::Read(index..index + 1)
    }

    fn read(&mut self, importer: usize, written: String, beside_config: bool) -> Import {
        // Alloy starts a relative path at its working directory, which is most often the config's.
        let beside = directory_of(self.files.all[importer].name).join(&written);
        let path = if !beside_config && beside.exists() { beside } else { PathBuf::from(&written) };
        self.read_path(&path).unwrap_or_else(|error| Import::Unreadable {
            path: written,
            cause: error.kind(),
            beside_config,
        })
    }

    fn read_planned(&mut self, planned: &Planned, written: &str) -> Import {
        let path = planned.resolve(written);
        if !planned.has(&path) {
            // Whoever made the plan knows whether the host will have it.
            return self.read_path(Path::new(&path)).unwrap_or(Import::Unknown);
        }
        if let Some(known) = self.by_path.get(Path::new(&path)) {
            return known.clone();
        }
        let sources = planned.sources(&path).into_iter();
        self.add_module(path.into(), sources.map(|it| (it.name.to_owned(), it.bytes.to_vec())))
    }

    fn read_path(&mut self, path: &Path) -> io::Result<Import> {
        let canonical = path.canonicalize()?;
        if let Some(known) = self.by_path.get(&canonical) {
            return Ok(known.clone());
        }
        let documents = match load::read_config(path, Path::to_owned) {
            Ok(documents) if documents.len() <= MAX_IMPORTED_FILES => documents,
            // What a pipe or a device holds is known only at run time.
            Err(error) if error.kind() != io::ErrorKind::InvalidInput => return Err(error),
            _ => return Ok(Import::Unknown),
        };
        let files = documents.into_iter().map(|Document { name, bytes, .. }| (name, bytes));
        Ok(self.add_module(canonical, files))
    }

    fn add_module(
        &mut self,
        path: PathBuf,
        files: impl Iterator<Item = (String, Vec<u8>)>,
    ) -> Import {
        let first = self.files.all.len() as u32;
        for (name, bytes) in files {
            let file = self.add(name, bytes);
            self.files.all.push(file);
        }
        let import = Import::Read(first..self.files.all.len() as u32);
        self.by_path.insert(path, import.clone());
        import
    }
}
