# shellcheck shell=bash disable=SC2034
about="a kill and a failure at every step of upgrades and teardowns"
inputs=(crates/{converge,desired,fs,host,runtime} crates/preset/units src/install tests/host/main.rs)
