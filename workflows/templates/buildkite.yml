# Have the pipeline's first step run: buildkite-agent pipeline upload .buildkite/suitegate.yml
steps:
  - label: "Choose the tests"
    key: suitegate-plan
    commands:
      - __INSTALL__
      - if [ "$$BUILDKITE_PULL_REQUEST" != false ]; then git fetch origin "+$$BUILDKITE_PULL_REQUEST_BASE_BRANCH:refs/remotes/origin/$$BUILDKITE_PULL_REQUEST_BASE_BRANCH"; fi
      - __FILTER__
      - buildkite-agent pipeline upload suitegate-pipeline.json
