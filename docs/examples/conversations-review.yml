# Copy this to .github/workflows/, and set the repository variable CONVPERSIST_SOURCE to where pip finds
# convpersist: a git URL with a commit (git+https://HOST/OWNER/convpersist@COMMIT), or a path on the runner.
name: Conversations

on:
  pull_request:
    paths:
      - "docs/.conversations/**"

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    env:
      RANGE: ${{ github.event.pull_request.base.sha }}..${{ github.event.pull_request.head.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the merge base must be in the clone
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install convpersist
        env:
          SOURCE: ${{ vars.CONVPERSIST_SOURCE }}
        run: pip install "${SOURCE:?set the repository variable CONVPERSIST_SOURCE}"
      - name: Write the digest to the job summary
        # A finding makes this exit 1. The next step is the one that fails the job.
        run: convpersist review "$RANGE" >> "$GITHUB_STEP_SUMMARY" || true
      - name: Annotate the findings
        run: convpersist review "$RANGE" --annotations
