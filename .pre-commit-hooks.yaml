# Built through pyproject.toml, as `language: rust` would pass over Cargo.lock.
- id: alloy-lint
  name: Lint Alloy configs
  description: Finds what would not load, lose data in silence or open the host.
  entry: alloy-host lint
  language: python
  files: (\.(alloy|j2|jinja2?|ya?ml|service)|(^|/)alloy-host\.toml)$
  # The files of a directory are one config, so a changed file can't be judged alone.
  pass_filenames: false

- id: alloy-fmt
  name: Format Alloy configs
  description: Formats configs as `alloy fmt` does.
  entry: alloy-host fmt
  language: python
  files: \.alloy$

- id: alloy-test
  name: Test Alloy pipelines
  description: Runs the cases of `*.test.yaml` files through the real Alloy.
  entry: alloy-host test
  language: rust
  # A case's config and input may be any file.
  always_run: true
  pass_filenames: false
