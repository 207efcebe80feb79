name: truegreen publish
description: Post truegreen's status and comment on a pull request, from a workflow that never runs its code.

inputs:
  workflow:
    description: The file in .github/workflows that runs the truegreen Action.
    default: truegreen.yml
  artifact:
    description: The same as in that workflow. It is also the name of the status.
    default: truegreen
  working-directory:
    description: The same as in that workflow.
    default: "."
  strict:
    description: The same as in that workflow.
    default: "true"

# This needs no checkout. Do not add one of the pull request to the same job.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install truegreen
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/truegreen.XXXXXX")
        "$PYTHON" -I -m venv "$work/venv"
        "$work/venv/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH/.."
        echo "work=$work" >>"$GITHUB_OUTPUT"

    - id: publish
      name: Post the status and the comment
      shell: bash
      env:
        INPUT_WORK: ${{ steps.install.outputs.work }}
        INPUT_WORKFLOW: ${{ inputs.workflow }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}
        INPUT_FOLDER: ${{ inputs.working-directory }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_TOKEN: ${{ github.token }}
      run: '"$INPUT_WORK/venv/bin/python" -I -m truegreen.action publish'
