# Copy to .github/workflows/goldgate.yml. requirements.txt installs goldgate and what the agent needs, and
# goldgate.yaml's `store` is the team's S3 prefix, which holds the baseline.
name: goldgate

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: goldgate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
      AWS_DEFAULT_REGION: ${{ vars.AWS_REGION }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install -r requirements.txt

      # A few cases in seconds. A review (exit 3) is for the release tier to settle.
      - name: Dev tier
        run: goldgate run --tier dev --markdown "$RUNNER_TEMP/summary.md" || [ $? -eq 3 ]

      # Anything but ship fails the job: 1 block, 2 bad set-up, 3 review.
      - name: Release tier
        run: |
          echo "The release tier ended with no verdict. See the log." > "$RUNNER_TEMP/summary.md"
          goldgate run --markdown "$RUNNER_TEMP/summary.md" --junit "$RUNNER_TEMP/junit.xml"

      - name: Verdict
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/summary.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: goldgate
          path: ${{ runner.temp }}/junit.xml
