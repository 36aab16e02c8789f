---
# Runs one command on what the scripts need: root on a Debian 12 that can boot test hosts.
name: On Debian

"on":
  workflow_call:
    inputs:
      command:
        type: string
        required: true
      cache:
        description: The name of this job's caches. Without one, it starts from nothing.
        type: string
        default: ""
      conda:
        description: Whether the command needs tools from conda-forge.
        type: boolean
        default: false
      minutes:
        type: number
        default: 60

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
      - name: Install what the checkout, Rust and the caches need
        run: |
          apt-get update -qq
          apt-get install -qq --no-install-recommends ca-certificates curl gcc git libc6-dev zstd
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: dtolnay/rust-toolchain@stable
        with:
          components: clippy, rustfmt
      - name: Cache the compiled dependencies
        if: inputs.cache != ''
        uses: Swatinem/rust-cache@v2
        with:
          key: ${{ inputs.cache }}
      - name: Cache the tools, the images and Alloy
        if: inputs.cache != ''
        uses: actions/cache@v4
        with:
          path: |
            /var/cache/alloy-host-dev/*
            !/var/cache/alloy-host-dev/passed
          key: >-
            tools-${{ inputs.cache }}-${{ hashFiles('scripts/setup', 'scripts/env.sh',
            'scripts/requirements.txt', 'tests/hosts/**', 'tools/alloy/**') }}
          restore-keys: tools-${{ inputs.cache }}-
      - name: Cache the record of the parts that have passed
        if: inputs.cache == 'third-tier'
        uses: actions/cache@v4
        with:
          path: /var/cache/alloy-host-dev/passed
          key: passed-${{ github.sha }}
          restore-keys: passed-
      - uses: mamba-org/setup-micromamba@v2
        if: inputs.conda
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
