name: tfbisect
description: Judges a pull request that raises Terraform providers or modules, by planning both sides on your state
branding:
  icon: git-pull-request
  color: purple

inputs:
  directory:
    description: A root module or Terragrunt unit, or a directory that has some below it
    default: .
  args:
    description: Further arguments for `tfbisect upgrade`, one on each line
    default: ""
  name:
    description: Tells this step's comment from those of others on the same pull request. By default the directory.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request
    default: "true"
  cache:
    description: Whether to keep provider builds in the Actions cache
    default: "true"
  oidc:
    description: Whether providers may ask GitHub for OIDC tokens themselves, as Azure's do
    default: "false"
  token:
    description: Fetches the base and writes the comment. Terraform and its providers are not given it.
    default: ${{ github.token }}
  version:
    description: The release to install, or `source`. By default the tag after the @, and `source` for any other ref.
    default: ""
  download-url:
    description: Where releases are, each in a directory named as its tag
    default: https://github.com/tfbisect/tfbisect/releases/download

outputs:
  verdict:
    description: One of clean, unchanged, regressed and untestable
    value: ${{ steps.publish.outputs.verdict }}
  report:
    description: The path of the answer as JSON, if there is one
    value: ${{ steps.judge.outputs.report }}

# Values reach the scripts through the environment, so that no name is ever read as shell code.
runs:
  using: composite
  steps:
    - name: Install tfbisect
      id: install
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_DOWNLOAD_URL: ${{ inputs.download-url }}
        INPUT_REF: ${{ github.action_ref }}

    - name: Fetch the base
      id: base
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/base.sh"'
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_TOKEN: ${{ inputs.token }}

    # Only the builds: saved runs hold logs, which do not belong in a shared cache.
    - name: Restore provider builds
      id: restore
      if: inputs.cache == 'true' && steps.base.outputs.may-plan == 'true'
      continue-on-error: true
      uses: actions/cache/restore@v4
      with:
        path: |
          ${{ runner.temp }}/tfbisect-cache/builds
          ${{ runner.temp }}/tfbisect-cache/tfbisect-cache-format
        key: tfbisect-builds-${{ runner.os }}-${{ runner.arch }}-
        restore-keys: tfbisect-builds-${{ runner.os }}-${{ runner.arch }}-

    - name: Judge the upgrade
      id: judge
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/judge.sh"'
      env:
        INPUT_PROGRAM: ${{ steps.install.outputs.program }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OIDC: ${{ inputs.oidc }}

    # Not actions/cache, which saves nothing when the job fails, as it does for a regression.
    - name: Save provider builds
      if: >-
        inputs.cache == 'true' && steps.judge.outputs.cache-key != ''
        && steps.judge.outputs.cache-key != steps.restore.outputs.cache-matched-key
      continue-on-error: true
      uses: actions/cache/save@v4
      with:
        path: |
          ${{ runner.temp }}/tfbisect-cache/builds
          ${{ runner.temp }}/tfbisect-cache/tfbisect-cache-format
        key: ${{ steps.judge.outputs.cache-key }}

    # After a failure too, or an earlier push's comment would stand.
    - name: Publish the verdict
      id: publish
      if: ${{ !cancelled() }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/publish.sh"'
      env:
        INPUT_OUTCOME: ${{ steps.judge.outcome }}
        INPUT_VERDICT: ${{ steps.judge.outputs.verdict }}
        INPUT_MARKDOWN: ${{ steps.judge.outputs.markdown }}
        INPUT_NAME: ${{ inputs.name || inputs.directory }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
