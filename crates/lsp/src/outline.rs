//! The symbols of a file, and a search for components.

use alloy_host_syntax::{self as syntax, Block, Statement};
use lsp_types::{DocumentSymbol, Location, OneOf, SymbolKind, WorkspaceSymbol};

use super::position::Positions;
use super::workspace::{OpenConfig, as_alloy};

pub fn symbols(body: &[Statement], positions: &Positions) -> Vec<DocumentSymbol> {
    let symbol = |statement: &Statement| {
        let (name, kind, header, children) = match statement {
            Statement::Block(block) => {
                (title(block), kind(block), block.header(), Some(symbols(&block.body, positions)))
            }
            Statement::Attribute(attribute) => {
                (attribute.name.text.to_owned(), SymbolKind::PROPERTY, attribute.name.span, None)
            }
        };
        let (range, selection_range) = (positions.range(statement.span()), positions.range(header));
        #[expect(deprecated, reason = "the type can't be built without this field")]
        DocumentSymbol {
            name,
            detail: None,
            kind,
            tags: None,
            deprecated: None,
            range,
            selection_range,
            children,
        }
    };
    body.iter().map(symbol).collect()
}

/// The top-level blocks whose title holds the letters of `query`, in order.
pub fn search(configs: &[OpenConfig], query: &str) -> Vec<WorkspaceSymbol> {
    let query = query.to_lowercase();
    let is_wanted = |block: &&Block| {
        let title = title(block).to_lowercase();
        let mut letters = title.chars();
        query.chars().all(|wanted| wanted == '.' || letters.any(|letter| letter == wanted))
    };
    let mut found = Vec::new();
    for open in configs {
        for (index, member) in open.members.iter().enumerate() {
            let text = as_alloy(&member.text, open.kind);
            let (file, positions) = (syntax::parse(&text), open.positions(index));
            let blocks = file.body.iter().filter_map(Statement::as_block).filter(is_wanted);
            found.extend(blocks.map(|block| WorkspaceSymbol {
                name: title(block),
                kind: kind(block),
                tags: None,
                container_name: None,
                location: OneOf::Left(Location::new(
                    member.uri.clone(),
                    positions.range(block.header()),
                )),
                data: None,
            }));
        }
    }
    found
}

fn title(block: &Block) -> String {
    match block.label {
        Some(label) => format!("{} \"{}\"", block.name.as_str(), label.text),
        None => block.name.as_str().to_owned(),
    }
}

fn kind(block: &Block) -> SymbolKind {
    match block.name.as_str() {
        "declare" => SymbolKind::CLASS,
        name if name.starts_with("import.") => SymbolKind::MODULE,
        _ if block.label.is_some() => SymbolKind::OBJECT,
        _ => SymbolKind::STRUCT,
    }
}
