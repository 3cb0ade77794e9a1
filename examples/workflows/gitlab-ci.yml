# Add to .gitlab-ci.yml, and set OPENAI_API_KEY as a masked CI/CD variable.
evalverdict:
  image: python:3.12
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - pip install git+https://github.com/OWNER/evalverdict@main
    # A merged-results pipeline runs on a merge into the target's tip. Others run on the branch itself.
    - evalverdict run --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" --head "$CI_COMMIT_SHA" --out evalverdict-out
  artifacts:
    when: always
    expose_as: evalverdict report
    paths:
      - evalverdict-out/
    reports:
      junit: evalverdict-out/junit.xml
