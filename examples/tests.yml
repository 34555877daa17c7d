# Tests for what the tests miss. Their expected values say what the code does today, so read them.
# `smallcode-orch cover "**/*.py"` writes the same.
name: tests
check: python3 -m pytest -q
tasks:
  - id: tests
    cover: "**/*.py"
