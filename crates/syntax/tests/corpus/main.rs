//! Files labelled by Alloy's own parser and printer, which are kept beside the checkout.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod outside;

use std::path::{Path, PathBuf};

use alloy_host_syntax::{decode, format, parse};

use crate::outside::{shared, trials};

fn files(name: &str) -> Vec<PathBuf> {
    let folder = shared("corpus").join(name);
    let files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() >= 300, "{name} has only {} files", files.len());
    files
}

fn first_error_line(path: &Path) -> Option<usize> {
    let bytes = std::fs::read(path).unwrap();
    let error = decode(&bytes).map_or_else(Some, |text| parse(text).errors.into_iter().next());
    error?.diagnostic(&bytes).line
}

fn what_alloy_parses_has_no_error() {
    for path in [files("valid"), files("syntax-ok")].concat() {
        assert_eq!(first_error_line(&path), None, "{}", path.display());
    }
}

fn what_alloy_refuses_fails_first_on_the_same_line() {
    let folder = shared("corpus/syntax-bad");
    let table = std::fs::read_to_string(folder.join("ERRORS.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert_eq!(rows.len(), 300);
    let wrong: Vec<_> = rows
        .iter()
        .map(|row| (row, first_error_line(&folder.join(row[0]))))
        .filter(|(row, line)| *line != row[1].parse().ok())
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn formatting_gives_the_bytes_that_alloy_gives() {
    for path in files("fmt") {
        let Some(stem) = path.to_str().unwrap().strip_suffix(".in.alloy") else { continue };
        let expected = std::fs::read_to_string(format!("{stem}.out.alloy")).unwrap();
        let input = std::fs::read_to_string(&path).unwrap();
        assert_eq!(format(&input).unwrap(), expected, "{stem}");
    }
}

fn main() {
    outside::run(trials![
        what_alloy_parses_has_no_error,
        what_alloy_refuses_fails_first_on_the_same_line,
        formatting_gives_the_bytes_that_alloy_gives,
    ])
}
