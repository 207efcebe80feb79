# Save as .github/workflows/truegreen.yml. Replace OWNER/truegreen@COMMIT with your copy of truegreen.
# github-publish.yml is its other half.
name: truegreen
on:
  pull_request:
  # A review does not run the tests again. Never skip the job for it: GitHub counts a skipped job as green.
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:

permissions:
  contents: read
  pull-requests: read # reviews and comments
  actions: read # the reports of the commits that were approved

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Toolchains only. Dependencies are installed, contained, by `setup` in truegreen.toml.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: OWNER/truegreen@COMMIT
        with:
          key: ${{ secrets.TRUEGREEN_SIGNING_KEY }}
