"""The checks against real Alloy. scripts/check-real-alloy runs them inside a test host."""
