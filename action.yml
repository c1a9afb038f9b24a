name: suitegate
description: Decide which test suites a change must run, run them, and give the merge verdict.
branding:
  icon: filter
  color: green

inputs:
  mode:
    description: plan, run (one shard), verdict, or bot.
    default: plan
  shard:
    description: For `run`, one entry of the plan's matrix, as JSON.
    default: ""
  record:
    description: For `run`, also record what the tests use.
    default: "false"
  backends:
    description: Plan only these backends, separated by spaces.
    default: ""
  shadow:
    description: Report the plan, but let every output ask for everything, and never fail the verdict.
    default: "false"
  comment:
    description: Keep one comment with the plan on the pull request.
    default: "true"
  only-deferred:
    description: On a push, plan only the tests that a budget put off.
    default: "false"
  history:
    description: The path of a file of run records, for real durations, ranking and triage.
    default: ""
  token:
    description: The token for GitHub's API and for fetching. It is not passed to `run`.
    default: ${{ github.token }}
  program:
    description: The path of a suitegate that the runner has already. By default this action installs its own.
    default: ""

outputs:
  any:
    description: "'true' if the matrix has a job. An empty matrix is an error, so guard the job with this."
    value: ${{ steps.suitegate.outputs.any }}
  matrix:
    description: JSON for `strategy.matrix`. Each entry has name, suite, backend, runner and files.
    value: ${{ steps.suitegate.outputs.matrix }}
  suites:
    description: A JSON object that says, for each suite, whether it has tests to run.
    value: ${{ steps.suitegate.outputs.suites }}
  files:
    description: A JSON object with each suite's files to run. null stands for all of them.
    value: ${{ steps.suitegate.outputs.files }}
  flags:
    description: A JSON object with the booleans that `[github.outputs]` names.
    value: ${{ steps.suitegate.outputs.flags }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.program == ''
      uses: actions/setup-python@83679a892e2d95755f2dac6acb0bfd1e9ac5d548 # v6.1.0
      with:
        python-version: "3.13"
        update-environment: false # the tests keep their own Python

    # In a container the checkout is another user's, and actions/checkout trusts it only while it runs itself.
    - name: Trust the checkout
      id: trust
      shell: bash
      run: |
        if [[ "$(git rev-parse --git-dir 2>&1)" == *safe.directory* ]]; then
          git config --global --add safe.directory "$(pwd -P)"
        fi

    - name: Install suitegate
      id: install
      shell: bash
      env:
        PROGRAM: ${{ inputs.program }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [ -z "$PROGRAM" ]; then
          PROGRAM="$RUNNER_TEMP/suitegate/start"
          if [ ! -x "$PROGRAM" ]; then
            venv="$RUNNER_TEMP/suitegate/venv"
            prepare=:
            # In a container or on a self-hosted runner, that Python must be told where its own library is.
            if ! "$PYTHON" -I -c '' 2>/dev/null; then
              printf -v prepare 'export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}"%q' "${PYTHON%/bin/*}/lib"
            fi
            eval "$prepare"
            # -I keeps the checkout's files from standing in for venv and pip.
            "$PYTHON" -I -m venv "$venv"
            "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
            printf '#!/usr/bin/env bash\n%s\nexec %q "$@"\n' "$prepare" "$venv/bin/suitegate" > "$PROGRAM"
            chmod +x "$PROGRAM"
          fi
        fi
        echo "program=$PROGRAM" >> "$GITHUB_OUTPUT"

    - if: inputs.mode != 'run'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/suitegate/cache
        key: suitegate-${{ runner.os }}-${{ github.sha }}
        restore-keys: suitegate-${{ runner.os }}-

    # A step of its own, so that what it writes to GITHUB_ENV and GITHUB_PATH reaches the tests.
    - name: Run the suite's install step
      if: inputs.mode == 'run'
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        SUITEGATE_SHARD: ${{ inputs.shard }}
      run: '"$PROGRAM" action install'

    - name: Run suitegate
      id: suitegate
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        MODE: ${{ inputs.mode }}
        TOKEN: ${{ inputs.mode != 'run' && inputs.token || '' }}
        SUITEGATE_CACHE_DIR: ${{ runner.temp }}/suitegate/cache
        SUITEGATE_BACKENDS: ${{ inputs.backends }}
        SUITEGATE_SHADOW: ${{ inputs.shadow }}
        SUITEGATE_COMMENT: ${{ inputs.comment }}
        SUITEGATE_ONLY_DEFERRED: ${{ inputs.only-deferred }}
        SUITEGATE_SHARD: ${{ inputs.shard }}
        SUITEGATE_HISTORY: ${{ inputs.history }}
        SUITEGATE_RECORD: ${{ inputs.record }}
      run: |
        if [ -n "$TOKEN" ]; then export GITHUB_TOKEN="$TOKEN"; fi
        if [ "$MODE" = bot ]; then exec "$PROGRAM" bot; fi
        exec "$PROGRAM" action "$MODE"

    - if: ${{ !cancelled() && steps.suitegate.outputs.artifact-name }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true # Enterprise Server lacks this version; the verdict then plans again
      with:
        name: ${{ steps.suitegate.outputs.artifact-name }}
        path: ${{ steps.suitegate.outputs.artifact-path }}
        overwrite: true
        retention-days: 14

    # Only a plan of the default branch writes the index that others read.
    - if: steps.suitegate.outputs.save-cache == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/suitegate/cache
        key: suitegate-${{ runner.os }}-${{ github.sha }}
