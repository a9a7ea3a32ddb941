# Copy into .gitlab-ci.yml. The scripts are gpubench's own: put your build in their place.
# Exit statuses: 0 passed, 1 regression or missed expectation, 2 bad input, 3 could not tell,
# 4 too noisy to exclude a slowdown of 50% (or of --must-resolve), 5 a case failed.
.gate:
  artifacts:
    when: always
    paths: [gate.md, gate.html, results.json]
    reports:
      junit: gate.xml

# For any runner, even a noisy one: the base and the change alternate rounds within one run.
# If it exits 4, raise --max-rounds. --must-resolve none passes what it cannot see.
paired:
  extends: .gate
  image: buildpack-deps:bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # A pipeline for merged results has the target's newest commit in it, and names that commit.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - git fetch origin "$base"
    - git worktree add --force --detach base "$base"
    - scripts/quickstart
    - scripts/build && (cd base && scripts/build)
    # Leave out --against-binary if only the suite changes.
    - >-
      build/bin/gpubench run suite.yaml
      --against base/suite.yaml --against-binary base/build/bin/gpubench
      -o gate.md -o gate.xml -o gate.html -o results.json

# For a dedicated runner, which keeps its baselines outside the checkout. Start them with one
# `gpubench run` and `gpubench accept` there.
baseline:
  extends: .gate
  tags: [gpu]
  resource_group: gpu
  variables:
    BASELINES: /var/lib/gpubench/baselines
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - scripts/build
    - >-
      build/bin/gpubench run suite.yaml --baseline "$BASELINES" --must-resolve 10%
      -o gate.md -o gate.xml -o gate.html -o results.json
    - |
      if [ "$CI_COMMIT_BRANCH" = "$CI_DEFAULT_BRANCH" ]; then
        build/bin/gpubench accept results.json --into "$BASELINES"
      fi
