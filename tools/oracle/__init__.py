"""Compares the linter with the real Alloy. docs/catalogue.md has the method."""
