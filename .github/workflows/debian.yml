---
# Runs one command on what the scripts need: root on a Debian 12 that can boot test hosts.
name: On Debian

"on":
  workflow_call:
    inputs:
      command:
        type: string
        required: true
      minutes:
        type: number
        default: 45

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ inputs.minutes }}
    container:
      image: debian:12
      # systemd-nspawn needs namespaces, cgroups and a /run in memory. An overlay needs a plain disk below it.
      options: --privileged --init --tmpfs /run:exec --volume /var/cache/alloy-host-dev
    steps:
      - name: Install what a checkout needs
        run: |
          apt-get update -qq
          apt-get install -qq --no-install-recommends ca-certificates git
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Run
        run: bash -ec "$COMMAND"
        env:
          COMMAND: ${{ inputs.command }}
      - uses: actions/upload-artifact@v6
        with:
          name: dist
          path: target/dist
          if-no-files-found: ignore
