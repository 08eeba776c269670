name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare-runner
      - run: sudo --preserve-env=GRAALVM_HOME scripts/in-debian scripts/lint

  firecracker:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          # The upgrade test builds the latest release.
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/prepare-runner
      - run: sudo --preserve-env=GRAALVM_HOME scripts/in-debian scripts/on-kvm test
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: test-reports
          path: |
            target/reports
            target/surefire-reports
            target/failsafe-reports
