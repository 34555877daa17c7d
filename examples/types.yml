# Type annotations, a module at a time.
name: types
check: python3 -m pytest -q
tasks:
  - id: types
    each: src/**/*.py
    title: Annotate the functions in {item}
    description: Add types to parameters and results. Change no behaviour.
    files: ["{item}"]
    verify: mypy --disallow-untyped-defs --follow-imports silent {item}
