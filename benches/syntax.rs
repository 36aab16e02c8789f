//! `syntax parse|fmt|lint SECONDS FILE...` loops over files in memory, and prints megabytes a second.
//!
//! `bench/syntax` runs it beside a program that does the same with Alloy's Go package.

use std::hint::black_box;
use std::time::Instant;

use alloy_host::lint::catalogue::Stability;
use alloy_host::lint::{Options, Source, lint};
use alloy_host::syntax::{decode, format, parse};
use anyhow::{Result, bail, ensure};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [job, seconds, paths @ ..] = arguments.as_slice() else {
        eprintln!("run `bench/syntax`, which gives this program its work");
        return Ok(());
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
        other => bail!("`{other}` is not parse, fmt or lint"),
    };
    let files = paths.iter().map(std::fs::read).collect::<Result<Vec<_>, _>>()?;
    let (seconds, start, mut bytes): (f64, _, usize) = (seconds.parse()?, Instant::now(), 0);
    loop {
        for file in &files {
            ensure!(job(file), "a file does not parse");
            bytes += file.len();
        }
        let elapsed = start.elapsed().as_secs_f64();
        if elapsed >= seconds {
            println!("{}", bytes as f64 / elapsed / 1e6);
            return Ok(());
        }
    }
}
