---
name: CI

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # As an ordinary user, with nothing set up but Rust.
  first-tier:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: dtolnay/rust-toolchain@stable
      - uses: Swatinem/rust-cache@v2
      - run: cargo test --locked

  second-tier:
    uses: ./.github/workflows/debian.yml
    with:
      cache: second-tier
      command: scripts/test

  third-tier:
    uses: ./.github/workflows/debian.yml
    with:
      cache: third-tier
      command: scripts/test --part all --changed
      conda: true

  lint:
    uses: ./.github/workflows/debian.yml
    with:
      cache: lint
      command: scripts/setup lint && scripts/lint
      conda: true
      minutes: 30

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: echo 'logging { }' >"$RUNNER_TEMP/config.alloy"
      - uses: ./
        with:
          paths: ${{ runner.temp }}/config.alloy
          args: --deny warnings
          fmt: "true"
