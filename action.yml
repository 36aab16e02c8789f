---
name: Lint Grafana Alloy configs
description: Finds what would not load, would lose data in silence or would open the host, and annotates the lines
branding:
  icon: check-circle
  color: orange

inputs:
  paths:
    description: Files or directories, one a line
    default: .
  args:
    description: More options for `alloy-host lint`, such as `--deny warnings`
    default: ""
  fmt:
    description: Also fail if `alloy-host fmt` would change a file
    default: "false"
  test:
    description: Also run the `*.test.yaml` files under `paths`. Without an Alloy on the runner, the pinned one is downloaded
    default: "false"
  binary:
    description: An alloy-host to use. Without it, a release's tag is downloaded, and any other ref is built with cargo
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action"'
      env:
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_FMT: ${{ inputs.fmt }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_TEST: ${{ inputs.test }}
