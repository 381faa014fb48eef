# Copy this to .gitlab-ci.yml. "Retry" goes on from the step that failed.
# A retry on another runner finds the cache only if the runners share a distributed one.
release:
  image: python:3.13
  variables:
    RELIQ_DB: .reliq/reliq.db
    GIT_SUBMODULE_STRATEGY: normal
  cache:
    key: reliq-$CI_JOB_NAME_SLUG-$CI_PIPELINE_ID  # A retry keeps the pipeline's id.
    when: always  # By default, nothing is saved after a failure.
    paths:
      - .reliq
      - dist
  before_script:
    - command -v reliq || pip install ./vendor/reliq  # from a clone, here a submodule
  script:
    - reliq retry --name release --retries 0 --junit report.xml ./release.sh
  artifacts:
    when: always
    paths:
      - report.xml
    reports:
      junit: report.xml
