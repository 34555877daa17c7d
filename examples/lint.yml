# One task for each file. A file without findings needs no model.
name: lint
check: python3 -m pytest -q
tasks:
  - id: lint
    each: src/**/*.py
    title: Fix the findings of ruff in {item}
    files: ["{item}"]
    verify: ruff check --output-format concise {item}
