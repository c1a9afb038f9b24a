# suitegate gates itself. Other projects pin the action to a commit; here a change to it must be what runs.
name: suitegate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, edited]
  merge_group:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: suitegate-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  plan:
    name: plan
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # recordings and earlier results
      pull-requests: write # the comment
    outputs:
      any: ${{ steps.plan.outputs.any }}
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - id: plan
        uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/`
        with:
          mode: plan

  # Hosted runners have no GPU, so the kernel suites run under Triton's interpreter.
  test:
    name: ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.any == 'true'
    runs-on: ubuntu-latest
    cache-mode: read # what the tests run must not change the default branch's caches
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix: ${{ fromJson(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@83679a892e2d95755f2dac6acb0bfd1e9ac5d548 # v6.1.0
        with:
          python-version: "3.12"
      - name: Install the project
        run: |
          python -m pip install -e '.[browser,kernels,server,test,lint]'
          bash tests/support/install_github_tools.sh
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/`
        with:
          mode: run
          shard: ${{ toJson(matrix) }}

  verdict:
    name: verdict
    needs: [plan, test]
    if: always() # a skipped job would satisfy the required check
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # the jobs' results and logs
      checks: read # to tell a job that timed out from one that was cancelled
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/`
        with:
          mode: verdict
          needs: ${{ toJson(needs.*.result) }}
