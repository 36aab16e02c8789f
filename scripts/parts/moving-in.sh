# shellcheck shell=bash disable=SC2034
about="init on ten Alloy hosts and with real services, and the hold with dnf and zypper"
tools=(services)
inputs=(crates/{converge,delivery,desired,host,init,preset} src/cli/init.rs src/install tests/moving_in)
