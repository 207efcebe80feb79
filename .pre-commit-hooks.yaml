- id: truegreen
  name: truegreen
  description: Before a push, run the tests on the pushed commit and check that the goalposts did not move.
  # `review` stops the push too, until `truegreen review` has accepted its findings.
  entry: sh -c 'truegreen verify "${PRE_COMMIT_TO_REF:-HEAD}" "$@"' truegreen
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
