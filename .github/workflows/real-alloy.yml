---
name: Real Alloy

"on":
  workflow_dispatch:
  schedule:
    - cron: 17 3 * * 1

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        parts: [self-test metrics compare, every-variant, hosts, molecule]
    uses: ./.github/workflows/debian.yml
    with:
      command: scripts/setup && scripts/check-real-alloy ${{ matrix.parts }}
      minutes: 360
