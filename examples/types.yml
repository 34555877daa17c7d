# Type annotations, one function at a time.
name: types
check: python3 -m pytest -q
tasks:
  - id: types
    mend: mypy --disallow-untyped-defs .
    protect: ["tests/**"]
