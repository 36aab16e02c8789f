//! The Alloy language: scanner, tree, parser and printer.
