//! `render TEMPLATE VARS...` prints our rendering of a template as JSON, with `null` for each
//! unknown value. `bench/templates` compares it with Ansible's.

use std::error::Error;
use std::path::PathBuf;

use alloy_host_jinja::{Dialect, Piece, Plan, Skipped, Template};
use alloy_host_lint::driver::template::read_given;
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let (template, vars) = paths.split_first().ok_or("usage: render TEMPLATE VARS...")?;
    let variables = read_given(vars).map_err(|error| error.message)?.unwrap_or_default();
    let text = std::fs::read_to_string(template)?;
    let template = Template::parse(&text, Dialect::File).map_err(|error| error.message)?;
    let rendering = template.render(&variables, &Plan::default());

    let piece = |it: &Piece| if it.is_unknown() { json!(null) } else { json!(&*it.text) };
    let (mut missing, mut needs_ansible) = (Vec::new(), false);
    for skipped in rendering.skipped.keys() {
        match skipped {
            Skipped::Variable(name) => missing.push(name),
            Skipped::Tag(_) | Skipped::Call(_) => needs_ansible = true,
        }
    }
    let report = json!({
        "pieces": Vec::from_iter(rendering.pieces.iter().map(piece)),
        "missing": missing,
        "is_sure": rendering.branches.is_empty() && !needs_ansible,
    });
    println!("{report}");
    Ok(())
}
