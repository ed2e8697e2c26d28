# Lists each fault in a merge request's code quality report. It needs no secret and no cluster.
# Set the CI/CD variable QFLEET_ARCHIVE, unprotected, to the URL of qfleet-VERSION-linux-amd64.tar.gz.
validate:
  image: alpine:3
  rules:
  - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
  - tools=$(mktemp -d)
  - wget -q -O "$tools/qfleet.tar.gz" "${QFLEET_ARCHIVE:?set this CI/CD variable to the URL of an archive of qfleet}"
  - tar -xzf "$tools/qfleet.tar.gz" -C "$tools" --strip-components=1
  - export PATH="$tools:$PATH"
  # The first run writes the report. The second is for the log, and decides.
  - qfleet validate --bundle . -o gitlab > gl-code-quality-report.json || true
  - qfleet validate --bundle .
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
