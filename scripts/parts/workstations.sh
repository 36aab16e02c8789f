# shellcheck shell=bash disable=SC2034
about="the builds for macOS, Windows and wasm32"
tools=(laptops)
inputs=(src 'crates/*/src/*' 'crates/*/Cargo.toml' tests/laptops scripts/{build,check}-laptops)

check() { scripts/check-laptops builds; }

# Wine gives up on its own services when they are slow to start.
check_alone() { scripts/check-laptops windows; }
