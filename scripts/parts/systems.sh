# shellcheck shell=bash disable=SC2034
about="the installer on Debian 13 and on a host with RPM"
inputs=(crates/{converge,desired,fs,host,preset,runtime} src/install tests/host)
