# Answers slash commands, posts the plan on forks' pull requests, and follows breaks on the default branch.
# It holds a token that can write, so it must never check out or run a pull request's code.
name: suitegate bot

on: # zizmor: ignore[dangerous-triggers] a run's artifact and logs are read as data, and nothing of it is run
  issue_comment:
    types: [created, edited]
  workflow_run:
    workflows: [suitegate] # add your other workflows that run tests
    types: [requested, completed]
  push:
    branches: [__BRANCH__]
  schedule:
    - cron: "43 * * * *" # catches up on reruns that did not report
  workflow_dispatch:
    inputs:
      run:
        description: A run that is about to end
        type: string

permissions: {}

# One group for each run: a shared group would drop all but the last waiting event.
concurrency:
  group: suitegate-bot-${{ github.run_id }}

jobs:
  bot:
    name: bot
    # A run that has only just started matters for a fork's comment, and for the CI States block if you keep one.
    if: >-
      (github.event_name != 'issue_comment' &&
       (github.event.action != 'requested' || github.event.workflow_run.event == 'pull_request')) ||
      (github.event.issue.pull_request && github.event.comment.user.type != 'Bot' &&
       (contains(github.event.comment.body, '/rerun-') || contains(github.event.comment.body, '/tag-') ||
        contains(github.event.comment.body, '/suitegate')))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      actions: write # to start and restart runs
      checks: read # to tell a job that timed out from one that was cancelled
      issues: write # incidents, and the labels that serve as locks
      pull-requests: write # replies, labels and CI states
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: __ACTION__
        with:
          mode: bot
