# A GitHub Actions workflow: copy it to .github/workflows/. Each night it mends your linter's backlog, and ends in a pull request.
# It needs a runner of your own with smallcode-orch, gh and jq, the repository variable SMALLCODE_MODELS (NAME@URL, with
# spaces between several), and "Allow GitHub Actions to create and approve pull requests".
# Your other workflows wait for a person's approval on a pull request that GITHUB_TOKEN has opened.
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
      - name: Mend
        env:
          # Any linter, type checker or compiler. For a graph of your own, run `up` in place of `mend "$CHECKER"`.
          CHECKER: ruff check .
          MODELS: ${{ vars.SMALLCODE_MODELS }}
        run: |
          flags=()
          for model in $MODELS; do flags+=(--model "$model"); done
          code=0
          smallcode-orch mend "$CHECKER" --trust --until 6h "${flags[@]}" || code=$?
          # Diagnostics that are left (1), held fixes (3) and the end of the time (130) are results. Held fixes are listed, and not pushed.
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
          number=$(gh pr list --head "$BRANCH" --json number --jq '.[0].number // empty')
          if [[ -z $number ]]; then
            gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title "Checked work from local models" --body-file "$RUNNER_TEMP/text.md"
          else
            # `gh pr edit` fails in the versions that Debian and Ubuntu ship.
            gh api --silent -X PATCH "repos/$GITHUB_REPOSITORY/pulls/$number" -F "body=@$RUNNER_TEMP/text.md"
          fi
