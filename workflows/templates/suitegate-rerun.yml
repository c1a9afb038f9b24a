# Runs named tests at one commit, for /rerun-test and to confirm a break. The bot finds a run by its name.
name: suitegate rerun
run-name: "[rerun] ${{ inputs.sha }} ${{ inputs.request }} ${{ inputs.files }}"

on:
  workflow_dispatch:
    inputs:
      runner:
        description: The runner's label, or JSON for several labels or a group
        required: true
        type: string
      backend:
        description: The suites' backend
        required: true
        type: string
      suite:
        description: The suites whose install step and environment apply, one to a line
        required: true
        type: string
      files:
        description: The tests, one to a line
        required: true
        type: string
      sha:
        description: The full id of the commit to test
        required: true
        type: string
      request:
        description: The bot's name for this run
        type: string

permissions: {}

concurrency:
  group: suitegate-rerun-${{ inputs.request || github.run_id }}

jobs:
  test:
    name: ${{ inputs.suite }} (${{ inputs.backend }})
    runs-on: ${{ contains(inputs.runner, '"') && fromJson(inputs.runner) || inputs.runner }}
    cache-mode: read # a fork's tests run on the default branch, and must not change its caches
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          ref: ${{ inputs.sha }}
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
          shard: ${{ toJson(inputs) }}

  # A run that a workflow's token started raises no `workflow_run`, so it calls the bot itself.
  report:
    name: report
    needs: test
    if: always()
    runs-on: ubuntu-latest
    permissions:
      actions: write # to start the bot's workflow
    steps:
      - name: Tell the bot
        continue-on-error: true # with the service there is no such workflow, and the tests' result must stand
        env:
          TOKEN: ${{ github.token }}
          BRANCH: ${{ toJson(github.event.repository.default_branch) }}
        run: |
          curl --fail-with-body --silent --show-error --retry 3 --header "Authorization: Bearer $TOKEN" \
            --data "{\"ref\": $BRANCH, \"inputs\": {\"run\": \"$GITHUB_RUN_ID\"}}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/suitegate-bot.yml/dispatches"
