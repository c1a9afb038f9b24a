name: suitegate
description: Decide which test suites a change must run, run them, and give the merge verdict.
branding:
  icon: filter
  color: green

inputs:
  mode:
    description: plan, run (one shard), verdict, bot, or setup, which only installs it, for the output `program`.
    default: plan
  shard:
    description: For `run`, one entry of the plan's matrix, as JSON.
    default: ""
  record:
    description: For `run`, also record what the tests use, which narrows later plans.
    default: "true"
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
    description: On a push, leave out what passed before the merge and is not affected by what the branch has gained.
    default: "false"
  needs:
    description: For `verdict`, the results of the jobs that it needs, which is `toJson(needs.*.result)`.
    default: ""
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
    description: JSON for `strategy.matrix`. Each entry has name, suite, backend, runner, files and settings.
    value: ${{ steps.suitegate.outputs.matrix }}
  suites:
    description: A JSON object that says, for each suite, whether it has tests to run.
    value: ${{ steps.suitegate.outputs.suites }}
  files:
    description: A JSON object with each suite's files to run. null stands for all of them.
    value: ${{ steps.suitegate.outputs.files }}
  program:
    description: The path of the `suitegate` command, for the job's later steps.
    value: ${{ steps.install.outputs.program }}
  partitions:
    description: A JSON object with each suite's number of shards, `size`, and their numbers from 0, `arr`.
    value: ${{ steps.suitegate.outputs.partitions }}
  flags:
    description: A JSON object with the booleans that `[github.outputs]` names.
    value: ${{ steps.suitegate.outputs.flags }}

runs:
  using: composite
  steps:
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
      run: |
        if [ -z "$PROGRAM" ]; then
          PROGRAM="$RUNNER_TEMP/suitegate/start"
          [ -x "$PROGRAM" ] || bash "$GITHUB_ACTION_PATH/service/action/install/install.sh" "$RUNNER_TEMP/suitegate"
        fi
        echo "program=$PROGRAM" >> "$GITHUB_OUTPUT"
        echo "day=$(date -u +%F)" >> "$GITHUB_OUTPUT"
        rm -rf "$RUNNER_TEMP/suitegate/artifacts"

    - id: cache
      if: inputs.mode != 'run' && inputs.mode != 'setup'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/suitegate/cache
        key: suitegate-${{ runner.os }}-${{ steps.install.outputs.day }}
        restore-keys: suitegate-${{ runner.os }}-

    - id: download
      if: inputs.mode == 'verdict'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      continue-on-error: true # the verdict then asks the API, or on Enterprise Server reads the shards' logs
      with:
        pattern: suitegate-*
        path: ${{ runner.temp }}/suitegate/artifacts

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
      if: inputs.mode != 'setup'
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
        SUITEGATE_NEEDS: ${{ inputs.needs }}
        SUITEGATE_ARTIFACTS: ${{ steps.download.outcome == 'success' && format('{0}/suitegate/artifacts', runner.temp) || '' }}
      run: |
        if [ "$MODE" = plan ]; then export SUITEGATE_CACHE_MB="${SUITEGATE_CACHE_MB:-320}"; fi
        if [ -n "$TOKEN" ]; then export GITHUB_TOKEN="$TOKEN"; fi
        if [ "$MODE" = bot ]; then exec "$PROGRAM" bot; fi
        exec "$PROGRAM" action "$MODE"

    - if: always() && steps.suitegate.outputs.artifact-name
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true # Enterprise Server lacks this version
      with:
        name: ${{ steps.suitegate.outputs.artifact-name }}
        path: ${{ steps.suitegate.outputs.artifact-path }}
        overwrite: true
        retention-days: 14

    - if: ${{ !cancelled() && steps.suitegate.outputs.recording-name }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true
      with:
        name: ${{ steps.suitegate.outputs.recording-name }}
        path: ${{ steps.suitegate.outputs.recording-path }}
        overwrite: true
        retention-days: 14

    # Only the day's first plan of the default branch saves the index, which leaves room for the other caches.
    - if: steps.suitegate.outputs.save-cache == 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/suitegate/cache
        key: suitegate-${{ runner.os }}-${{ steps.install.outputs.day }}

    # A container writes as root, and a self-hosted runner could not delete that before its next job.
    - name: Give the job's files back to the runner
      if: always() && runner.os == 'Linux'
      shell: bash
      run: |
        owner="$(stat -c %u:%g "$RUNNER_TEMP")"
        if [ "$EUID" = 0 ] && [ "${owner%:*}" != 0 ]; then
          find "$RUNNER_TEMP" "$GITHUB_WORKSPACE" -xdev -user 0 -exec chown -h "$owner" {} + || true
        fi
