name: check

on: pull_request

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      # Ubuntu allows no user namespaces, which an unpacked Alertmanager needs.
      - run: sudo apt-get update && sudo apt-get install --yes prometheus-alertmanager
      - run: .ci/run
