# ruff's own fixes land first, and a model gets what is left. `smallcode-orch mend "ruff check ."` writes the same.
name: lint
check: python3 -m pytest -q
tasks:
  - id: lint
    mend: ruff check .
