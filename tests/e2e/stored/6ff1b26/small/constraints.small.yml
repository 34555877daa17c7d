small_version: "1.0.0"
owner: human
constraints:
  - id: honest-checks
    rule: Never weaken a test to make a check pass.
    severity: error
