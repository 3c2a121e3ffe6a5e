name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - name: Allow user namespaces, which Ubuntu 24.04 restricts
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup default 1.100 && rustup component add clippy rustfmt
      - run: .ci/run
      - run: PATH="$PATH:target/tools/lint/bin" cargo deny check advisories

  action:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          args: mutate
          working-directory: examples/draft-gate/fixed
