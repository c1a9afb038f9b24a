# Runs the tests that a change affects. Make `verdict` a required check.
name: suitegate

on:
  pull_request:
    # `edited` is for a new base branch. It and `labeled` run only what has not passed at this head.
    types: [opened, synchronize, reopened, labeled, edited]
  merge_group:
  push:
    branches: [__BRANCH__]
  schedule:
    - cron: "17 3 * * *" # everything, to check the selection and to refresh every trace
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
        uses: __ACTION__
        with:
          mode: plan
          only-deferred: true # after a merge, leave out what passed before it; false runs all that is affected
          shadow: false

  test:
    name: ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.any == 'true'
    runs-on: ${{ matrix.runner }}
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
        if: ${{ !job.container.id }} # a container has its own Python, and this one may not start there
        with:
          python-version: "3.12"
      - name: Install the project
        run: __INSTALL__
      - uses: __ACTION__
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
      - uses: __ACTION__
        with:
          mode: verdict
          needs: ${{ toJson(needs.*.result) }}
          only-deferred: true
