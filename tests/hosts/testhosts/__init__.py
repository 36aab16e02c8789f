"""Throwaway Debian hosts with real systemd, for the tests, the benchmarks and the demo."""
