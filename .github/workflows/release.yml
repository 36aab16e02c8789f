---
name: Release

"on":
  push:
    tags: [v*]

permissions:
  contents: read

jobs:
  # With no cache, every part of every tier runs. Those tests do not optimise arm64, so the files
  # that are published are built and checked afterwards.
  test:
    uses: ./.github/workflows/debian.yml
    with:
      command: .ci/run && scripts/release && scripts/check-packages deb rpm arm64
      conda: true
      minutes: 120

  draft:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
      - name: Check the files against their digests and the tag
        run: |
          sha256sum --check SHA256SUMS
          chmod +x alloy-host-amd64
          built=$(./alloy-host-amd64 --version)
          if [ "$built" != "alloy-host ${GITHUB_REF_NAME#v}" ]; then
            echo "::error::the tag is $GITHUB_REF_NAME, but Cargo.toml gives $built"
            exit 1
          fi
      - name: Draft the release
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
