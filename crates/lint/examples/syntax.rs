//! `syntax parse|fmt|lint ROUNDS FILE...` loops over files in memory, and prints megabytes a second.
//!
//! `bench/syntax` runs it beside `bench/go-syntax`. As an example, it has the release's settings.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use alloy_host_lint::lint;
use alloy_host_model::catalogue::Stability;
use alloy_host_model::{Options, Source};
use alloy_host_syntax::{decode, format, parse};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [job, rounds, paths @ ..] = arguments.as_slice() else {
        return Err("usage: syntax parse|fmt|lint ROUNDS FILE...".into());
    };
    let options =
        Options { stability: Stability::Experimental, community: true, ..Options::default() };
    // Each says whether the file parsed, and drops its result, as Go's collector must.
    let job: &dyn Fn(&[u8]) -> bool = match job.as_str() {
        "parse" => {
            &|bytes| decode(bytes).is_ok_and(|text| black_box(parse(text)).errors.is_empty())
        }
        "fmt" => &|bytes| decode(bytes).is_ok_and(|text| black_box(format(text)).is_ok()),
        "lint" => {
            &|bytes| black_box(lint(&[Source::new("config.alloy", bytes)], &options)).rules_ran
        }
        other => return Err(format!("`{other}` is not parse, fmt or lint").into()),
    };
    let files = paths.iter().map(std::fs::read).collect::<Result<Vec<_>, _>>()?;
    let (rounds, start): (usize, _) = (rounds.parse()?, Instant::now());
    if !(0..rounds).all(|_| files.iter().all(|file| job(file))) {
        return Err("a file does not parse".into());
    }
    let bytes = rounds * files.iter().map(Vec::len).sum::<usize>();
    println!("{}", bytes as f64 / start.elapsed().as_secs_f64() / 1e6);
    Ok(())
}
