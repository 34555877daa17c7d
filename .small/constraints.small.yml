small_version: "1.0.0"
owner: human
constraints:
  - id: compatible
    rule: Released commands, flags, exit codes and stored formats keep working.
    severity: error
  - id: plain-decisions
    rule: Decisions are plain functions; actors only carry messages and perform effects.
    severity: error
  - id: offline-tests
    rule: Tests call no cloud provider, and probe only ports that they opened.
    severity: error
