name: Latest clients

# Notices when a new release of a client treats hooks differently from mustfire's model.
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  both-modes-agree:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Allow user namespaces, which Ubuntu 24.04 restricts
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup default 1.100
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: .ci/install-client latest
      - run: cargo test --locked --test cli -- --ignored real_client
