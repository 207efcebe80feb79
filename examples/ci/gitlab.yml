# Add to .gitlab-ci.yml. Set TRUEGREEN_SOURCE to your copy of truegreen, such as git+https://HOST/truegreen.git@COMMIT.
truegreen:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - python -I -m venv /tmp/truegreen
    - /tmp/truegreen/bin/pip install --quiet "$TRUEGREEN_SOURCE"
    - export PATH="$PATH:/tmp/truegreen/bin"
  script:
    # In a merged results pipeline, CI_COMMIT_SHA is a merge that GitLab made up.
    - head="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
    # Only signed acceptances count here, so nothing is taken from the runner's own state folder.
    - export TRUEGREEN_HOME="$(mktemp -d)"
    - truegreen evidence pull || echo "Signed acceptances could not be fetched."
    - status=0
    - truegreen verify "$head" --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" || status=$?
    - truegreen show "$head" --html truegreen.html --markdown truegreen.md || true
    - exit "$status"
  # `review` fails the job until a signer has accepted it. To let it through with a warning, add:
  # allow_failure:
  #   exit_codes: 3
  artifacts:
    when: always
    expose_as: truegreen report
    paths: [truegreen.html, truegreen.md]
