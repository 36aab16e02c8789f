//! The codes that `try` and `test` report, each with what `explain` says of it.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::Exit;

/// A refused config or a wrong result is a finding. Any other error is one of usage.
pub fn exit(error: &Diagnostic) -> Exit {
    match error.code {
        NO_ALLOY | NO_SUCH_COMPONENT | BAD_SAMPLE | BAD_TEST | ALLOY_FAILED => Exit::Usage,
        "usage" | "unreadable" | "spec-unreadable" => Exit::Usage,
        _ => Exit::Findings,
    }
}

alloy_host_diagnostic::codes! {
    NO_ALLOY = "no-alloy":
        "`try` and `test` run the real Alloy: that of `--alloy`, else the installed one, else the \
         one on PATH, else the one that `try --fetch-alloy` stored.";
    NO_SUCH_COMPONENT = "no-such-component":
        "`--at` must name a component that reads or is sent logs, metrics, traces or targets. One \
         in a module is named through its user: `app.prod/loki.process.parse`.";
    CALLS_OUT = "calls-out":
        "A component on the sample's path would ask another machine, so it is not run. `--skip` \
         leads the data around a processor.";
    CANNOT_FOLLOW = "cannot-follow":
        "The sample's path goes where the config's text does not show, or in a circle.";
    NOT_LOADED = "not-loaded": "Alloy refuses a component on the sample's path.";
    BAD_SAMPLE = "bad-sample": "The input is not of the kind that the component reads.";
    ALLOY_FAILED = "alloy-failed":
        "Alloy could not be started, ended by itself, or made no progress for `--timeout` seconds.";
    ASSUMED = "assumed":
        "The result rests on something that only the real host knows: a target, a variable of the \
         environment, or what a skipped component would have done.";
    MATCHED_NOTHING = "matched-nothing":
        "Data reached a stage or a rule, and it did nothing to any of it. Either it is not meant \
         for this sample, or its pattern does not fit the data.";
    MISSED_LINES = "missed-lines":
        "A stage that parses lines failed on some of them, and passed those on as they were. They \
         lack the labels, metadata or time that the others get.";
    SOURCE_DROPS = "source-drops":
        "The source itself drops some of the sample: it can't parse a message, a scrape exceeds one of \
         its limits, or its path is a pattern that nothing expands.";
    NOT_SAMPLED = "not-sampled":
        "`plan --data`, or `try` without `--input`, got no sample from a source, a file or a target. What \
         the config does to that data is not in the result.";
    ALLOY_COMPLAINED = "alloy-complained":
        "Alloy logged a problem that could not be tied to one input.";
    DUPLICATE_SERIES = "duplicate-series":
        "Different series were left with the same name and labels. A backend keeps one sample of \
         them, and refuses the others.";
    BAD_TEST = "bad-test": "A `*.test.yaml` file is malformed, or has a case that asserts nothing.";
    UNREACHED = "unreached": "No case's data reaches a stage, a rule or a processor of the config.";
    TEST_FAILED = "test-failed": "What came out of the pipeline is not what a case expects.";
}
