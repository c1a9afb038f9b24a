- id: suitegate-fakes-check
  name: suitegate fakes check
  description: Find the fakes, imports, patch targets and calls in tests that this commit makes stale.
  entry: suitegate fakes check --base HEAD
  language: python
  types: [python]
  pass_filenames: false
  require_serial: true
  always_run: true # a deleted module is in no list of changed files
