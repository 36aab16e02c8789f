# shellcheck shell=bash disable=SC2034
about="an optimised release, and each way to install it"
tools=(release)
inputs=(src 'crates/*/src/*' 'crates/*/Cargo.toml' packaging ansible action.yml pyproject.toml
    docs/linting.md scripts/{build-binaries,check-laptops,check-packages,molecule,release})
needs_release=true

check() {
    start_job ways-to-install scripts/check-packages
    start_job wheel scripts/check-laptops wheel
    finish_jobs
}

# The second tier runs the same scenario, with the same names for its hosts.
check_alone() { scripts/molecule --release test -s delivery; }
