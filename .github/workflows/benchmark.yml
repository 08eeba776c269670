name: Benchmark

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  firecracker:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare-runner
      - run: sudo --preserve-env=GRAALVM_HOME scripts/in-debian scripts/on-kvm bench --rounds 20
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: benchmark
          path: target/reports
