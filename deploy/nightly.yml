# A GitHub Actions workflow: copy it to .github/workflows/. Each night it goes on with tasks.yml, and ends in a pull request.
# It needs a runner of your own with smallcode-orch, gh and jq, the repository variable SMALLCODE_MODELS (NAME@URL, with
# spaces between several), and "Allow GitHub Actions to create and approve pull requests".
name: smallcode
on:
  schedule:
    - cron: "17 22 * * *"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
concurrency: smallcode
jobs:
  night:
    runs-on: self-hosted
    timeout-minutes: 420
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          # Commands that a model writes must not find the token.
          persist-credentials: false
      - name: Run the graph
        env:
          MODELS: ${{ vars.SMALLCODE_MODELS }}
        run: |
          flags=()
          for model in $MODELS; do flags+=(--model "$model"); done
          code=0
          smallcode-orch up --trust --until 6h "${flags[@]}" || code=$?
          # Blocked tasks, held work, an open question and the end of the time are results.
          [[ $code =~ ^(0|1|3|130)$ ]]
      - name: Open or update the pull request
        # What landed before an outage is worth keeping.
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          BRANCH=$(smallcode-orch status --json | jq -r .branch)
          git rev-parse --quiet --verify "refs/heads/$BRANCH" || exit 0
          git diff --quiet "HEAD...$BRANCH" && exit 0
          smallcode-orch report --markdown -o "$RUNNER_TEMP/text.md"
          # After a merge the branch starts again at HEAD.
          git -c credential.helper='!gh auth git-credential' push --force-with-lease origin "$BRANCH"
          if [[ $(gh pr list --head "$BRANCH" --json number --jq length) == 0 ]]; then
            gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title "Checked work from local models" --body-file "$RUNNER_TEMP/text.md"
          else
            gh pr edit "$BRANCH" --body-file "$RUNNER_TEMP/text.md"
          fi
