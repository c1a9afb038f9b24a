name: PR test

on:
  pull_request:
  schedule:
    - cron: "0 */12 * * *"

jobs:
  changes:
    runs-on: ubuntu-latest
    outputs:
      kernels: ${{ steps.filter.outputs.kernels == 'true' || github.event_name == 'schedule' }}
    steps:
      - uses: actions/checkout@v4
      - uses: dorny/paths-filter@v3
        id: filter
        if: github.event_name == 'pull_request'
        with:
          filters: |
            kernels:
              - "serving/ops/**"
              - "tests/test_jit_*.py"
              - "tests/test_prefill_*.py"
              - "tests/fake_pool.py"
              - ".github/workflows/pr-test.yml"
              - "pyproject.toml"

  unit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pip install -e .
      - run: python ci/run_suite.py --suite unit

  jit-kernel:
    needs: changes
    if: needs.changes.outputs.kernels == 'true'
    runs-on: 1-gpu-h100
    steps:
      - uses: actions/checkout@v4
      - run: pip install -e .
      - run: python ci/run_suite.py --suite jit-kernel

  sparse-prefill:
    needs: changes
    if: needs.changes.outputs.kernels == 'true'
    runs-on: 1-gpu-h100
    steps:
      - uses: actions/checkout@v4
      - run: pip install -e .
      - run: python ci/run_suite.py --suite sparse-prefill
