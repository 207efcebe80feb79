# The quick tests on each supported system. `.ci/run` adds the other toolchains, on Linux.
name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Let bubblewrap work
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Lint and test
        if: runner.os == 'Linux'
        run: ./dev lint && ./dev test
      # With CI set, a test that needs bubblewrap would fail, where here it should skip.
      - name: Test
        if: runner.os == 'macOS'
        run: env -u CI ./dev test
      - name: Verify the demo, with the state in its usual folder
        run: ./dev demo
