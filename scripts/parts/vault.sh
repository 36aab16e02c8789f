# shellcheck shell=bash disable=SC2034
about="cloud and credentials on a real Vault"
tools=(vault)
inputs=(crates/{cloud,converge,desired,fs,host,preset} src/cli/{cloud,credentials}.rs src/install
    tests/cloud fixtures/cloud)
