name: truegreen
description: Run a pull request's tests contained, and check that the goalposts did not move.
branding:
  icon: check-circle
  color: green

inputs:
  key:
    description: An Ed25519 private key in OpenSSH format, from a secret, that signs the evidence.
    default: ""
  strict:
    description: If false, `review` leaves the check green although nobody has accepted it.
    default: "true"
  contain:
    description: If false, tests may change the machine and use Docker. A key is then refused.
    default: "true"
  working-directory:
    description: The project's folder in the checkout.
    default: "."
  artifact:
    description: The name under which the evidence and the reports are uploaded.
    default: truegreen
  token:
    description: Fetches history, reviews and earlier reports. It needs read access only.
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, fail, error or review.
    value: ${{ steps.conclude.outputs.verdict }}
  results:
    description: The folder with evidence.json, report.json, report.html and report.sarif.
    value: ${{ steps.install.outputs.work }}/results

# Python runs with -I throughout, so that no module in the checkout can stand in for one of ours.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install truegreen apart from the project
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/truegreen.XXXXXX")
        "$PYTHON" -I -m venv "$work/venv"
        "$work/venv/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        echo "work=$work" >>"$GITHUB_OUTPUT"

    # Ubuntu 24.04 forbids the user namespaces that bubblewrap needs. A machine that outlives the job is left alone.
    - id: bubblewrap
      name: Install bubblewrap
      if: runner.os == 'Linux' && runner.environment == 'github-hosted' && inputs.contain == 'true'
      shell: bash
      run: |
        command -v bwrap || { sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap; } || true
        bwrap --dev-bind / / true || sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 || true

    - id: prepare
      name: Find the head, the merge base and the reviews
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_WORK: ${{ steps.install.outputs.work }}
        INPUT_CONTAIN: ${{ inputs.contain }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_HAS_KEY: ${{ inputs.key != '' }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: '"$INPUT_WORK/venv/bin/python" -I -m truegreen.action prepare'

    - id: verify
      name: Verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_WORK: ${{ steps.install.outputs.work }}
        INPUT_CONTAIN: ${{ inputs.contain }}
      run: '"$INPUT_WORK/venv/bin/python" -I -m truegreen.action verify'

    - id: sign
      name: Sign the evidence
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_WORK: ${{ steps.install.outputs.work }}
        INPUT_CONTAIN: ${{ inputs.contain }}
        INPUT_KEY: ${{ inputs.key }}
      run: '"$INPUT_WORK/venv/bin/python" -I -m truegreen.action sign'

    - id: upload
      name: Upload the evidence
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.install.outputs.work }}/results
        overwrite: true

    - id: conclude
      name: Conclude
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_WORK: ${{ steps.install.outputs.work }}
        INPUT_CONTAIN: ${{ inputs.contain }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_HAS_KEY: ${{ inputs.key != '' }}
      run: '"$INPUT_WORK/venv/bin/python" -I -m truegreen.action conclude'
