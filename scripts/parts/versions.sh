# shellcheck shell=bash disable=SC2034
about="an upgrade and a downgrade between two real versions of Alloy"
inputs=(crates/{converge,delivery,model,preset,runtime} tests/delivery)
is_too_slow_for_ci="it builds a second Alloy"
prepare() { tests/hosts/testhost package --previous >/dev/null; }
