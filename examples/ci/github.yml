# Copy this to .github/workflows/. "Re-run failed jobs" goes on from the step that failed.
name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-latest
    env:
      RELIQ_DB: .reliq/reliq.db
      # A rerun keeps the run's id. In a matrix, add the matrix's values.
      CACHE: reliq-release-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - name: Install reliq from a clone, here a submodule
        run: pipx install ./vendor/reliq

      # A cache can't be changed, so each attempt saves its own, and restores the newest.
      - uses: actions/cache/restore@v4
        with:
          key: ${{ env.CACHE }}-${{ github.run_attempt }}
          restore-keys: ${{ env.CACHE }}-
          path: |
            .reliq
            dist

      - id: release
        run: reliq retry --name release --retries 0 --junit report.xml ./release.sh
        env:
          PUBLISH_TOKEN: ${{ secrets.PUBLISH_TOKEN }}

      # actions/cache by itself saves nothing after a failure.
      - uses: actions/cache/save@v4
        if: always()
        with:
          key: ${{ env.CACHE }}-${{ github.run_attempt }}
          path: |
            .reliq
            dist
