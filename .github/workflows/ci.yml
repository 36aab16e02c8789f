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
  test:
    uses: ./.github/workflows/debian.yml
    with:
      command: .ci/run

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
