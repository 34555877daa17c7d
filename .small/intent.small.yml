small_version: "1.0.0"
owner: human
intent: Run graphs of coding tasks across small local models, and land only work whose checks pass on merged code.
scope:
  include: []
  exclude: []
success_criteria:
  - The formatter, the linter and the tests pass.
