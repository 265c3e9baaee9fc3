# For a repository of Terraform configurations, as .github/workflows/upgrade.yml.
name: upgrade

on:
  pull_request:

permissions: {}

# An older push must not overwrite a newer one's comment.
concurrency:
  group: upgrade-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  judge:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write # for the comment
      id-token: write # for the login
    outputs:
      verdict: ${{ steps.tfbisect.outputs.verdict }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # Your cloud's login. This role only reads, and trusts the subject repo:OWNER/REPO:pull_request.
      - uses: aws-actions/configure-aws-credentials@v4
        if: github.event.pull_request.head.repo.full_name == github.repository # a fork cannot log in
        with:
          role-to-assume: arn:aws:iam::111122223333:role/terraform-plan
          aws-region: us-east-1

      - uses: tfbisect/tfbisect@main # or a release's tag
        id: tfbisect

  # Optional. It is a job of its own, so that no provider runs beside a token that can push.
  merge:
    needs: judge
    if: >-
      needs.judge.outputs.verdict == 'clean'
      && contains(fromJSON('["renovate[bot]", "dependabot[bot]"]'), github.event.pull_request.user.login)
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
      - run: gh pr merge --auto --squash --match-head-commit "$COMMIT" "$URL"
        env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          URL: ${{ github.event.pull_request.html_url }}
