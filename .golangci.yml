version: "2"

run:
  build-tags: [stress]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - intrange
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    # The tree in docs/architecture.md: each group imports only itself and the groups below it.
    depguard:
      rules:
        cli:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          deny: &project
            - pkg: github.com/tfbisect/tfbisect/
              desc: it is not below this group in the tree of docs/architecture.md
          allow:
            - github.com/tfbisect/tfbisect/internal/cli
            - github.com/tfbisect/tfbisect/internal/command
            - github.com/tfbisect/tfbisect/internal/engine
            - github.com/tfbisect/tfbisect/internal/lab
            - github.com/tfbisect/tfbisect/internal/output
            - github.com/tfbisect/tfbisect/internal/builds
            - github.com/tfbisect/tfbisect/internal/trial
            - github.com/tfbisect/tfbisect/internal/sandbox
            - github.com/tfbisect/tfbisect/internal/terraform
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
            - github.com/tfbisect/tfbisect/bisect
            - github.com/tfbisect/tfbisect/runner
            - github.com/tfbisect/tfbisect/workspace
        command:
          list-mode: lax
          files: ["**/internal/command/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/command
            - github.com/tfbisect/tfbisect/internal/engine
            - github.com/tfbisect/tfbisect/internal/lab
            - github.com/tfbisect/tfbisect/internal/output
            - github.com/tfbisect/tfbisect/internal/builds
            - github.com/tfbisect/tfbisect/internal/trial
            - github.com/tfbisect/tfbisect/internal/sandbox
            - github.com/tfbisect/tfbisect/internal/terraform
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
            - github.com/tfbisect/tfbisect/bisect
            - github.com/tfbisect/tfbisect/runner
            - github.com/tfbisect/tfbisect/workspace
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/engine
            - github.com/tfbisect/tfbisect/internal/output
            - github.com/tfbisect/tfbisect/internal/builds
            - github.com/tfbisect/tfbisect/internal/trial
            - github.com/tfbisect/tfbisect/internal/sandbox/traffic
            - github.com/tfbisect/tfbisect/internal/terraform
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
            - github.com/tfbisect/tfbisect/bisect
            - github.com/tfbisect/tfbisect/runner
            - github.com/tfbisect/tfbisect/workspace
        lab:
          list-mode: lax
          files: ["**/internal/lab/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/lab
            - github.com/tfbisect/tfbisect/internal/output
            - github.com/tfbisect/tfbisect/internal/builds
            - github.com/tfbisect/tfbisect/internal/trial
            - github.com/tfbisect/tfbisect/internal/sandbox
            - github.com/tfbisect/tfbisect/internal/terraform
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
            - github.com/tfbisect/tfbisect/bisect
            - github.com/tfbisect/tfbisect/runner
            - github.com/tfbisect/tfbisect/workspace
        output:
          list-mode: lax
          files: ["**/internal/output/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/output
            - github.com/tfbisect/tfbisect/internal/builds
            - github.com/tfbisect/tfbisect/internal/trial
            - github.com/tfbisect/tfbisect/internal/sandbox
            - github.com/tfbisect/tfbisect/internal/terraform
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
            - github.com/tfbisect/tfbisect/bisect
            - github.com/tfbisect/tfbisect/runner
            - github.com/tfbisect/tfbisect/workspace
        builds:
          list-mode: lax
          files: ["**/internal/builds/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/builds
            - github.com/tfbisect/tfbisect/internal/trial
            - github.com/tfbisect/tfbisect/internal/sandbox
            - github.com/tfbisect/tfbisect/internal/terraform
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
            - github.com/tfbisect/tfbisect/bisect
            - github.com/tfbisect/tfbisect/runner
            - github.com/tfbisect/tfbisect/workspace
        trial:
          list-mode: lax
          files: ["**/internal/trial/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/sandbox
            - github.com/tfbisect/tfbisect/internal/terraform
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
            - github.com/tfbisect/tfbisect/bisect
            - github.com/tfbisect/tfbisect/runner
            - github.com/tfbisect/tfbisect/workspace
        sandbox:
          list-mode: lax
          files: ["**/internal/sandbox/**", "${base-path}/runner/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/sandbox
            - github.com/tfbisect/tfbisect/internal/terraform
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
            - github.com/tfbisect/tfbisect/runner/failure
            - github.com/tfbisect/tfbisect/workspace
        terraform:
          list-mode: lax
          files: ["**/internal/terraform/**", "${base-path}/workspace/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/terraform
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
            - github.com/tfbisect/tfbisect/runner/failure
            - github.com/tfbisect/tfbisect/workspace
        secret:
          list-mode: lax
          files: ["**/internal/secret/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/secret
            - github.com/tfbisect/tfbisect/internal/util
        util:
          list-mode: lax
          files: ["**/internal/util/**", "${base-path}/bisect/**", "!$test"]
          deny: *project
          allow:
            - github.com/tfbisect/tfbisect/internal/util
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^testing\.\w+\.Skip(f|Now)?$
          msg: use testbed.Need, testbed.NeedFence or testbed.Skip, which CI turns into failures

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]
