# Save as .github/workflows/truegreen-publish.yml. Replace OWNER/truegreen and COMMIT as in github.yml.
# GitHub runs this file from the default branch, with a token that can write. Never check out a pull request here.
name: truegreen publish
on:
  workflow_run:
    workflows: [truegreen]
    types: [completed]
  # Only needed with `self_accept` in truegreen.toml.
  issue_comment:
    types: [created, edited, deleted]

permissions:
  contents: read
  pull-requests: write # the comment
  statuses: write # the status
  actions: write # reads the report, and starts the verifying job again once its result is out of date

jobs:
  publish:
    if: >-
      github.event.workflow_run || (github.event.issue.pull_request &&
      (contains(github.event.comment.body, '/truegreen accept') || contains(github.event.changes.body.from, '/truegreen accept')))
    runs-on: ubuntu-latest
    concurrency: truegreen-${{ github.event.workflow_run.head_sha || github.event.issue.number }}
    steps:
      - uses: OWNER/truegreen/publish@COMMIT
