# Marks each fault at its line in a pull request. It needs no secret and no cluster.
# Set the repository variable QFLEET_ARCHIVE to the URL of qfleet-VERSION-linux-amd64.tar.gz.
name: validate

on: [push, pull_request]

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - name: Install qfleet
      env:
        QFLEET_ARCHIVE: ${{ vars.QFLEET_ARCHIVE }}
      run: |
        curl -fsSL -o "$RUNNER_TEMP/qfleet.tar.gz" "${QFLEET_ARCHIVE:?set this repository variable to the URL of an archive of qfleet}"
        tar -xzf "$RUNNER_TEMP/qfleet.tar.gz" -C "$RUNNER_TEMP" --strip-components=1
    - name: Validate
      run: |
        "$RUNNER_TEMP/qfleet" validate --bundle . -o github
