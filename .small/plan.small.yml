small_version: "1.0.0"
owner: agent
# The project's own checks. `smallcode-orch up` runs them on HEAD, in the sandbox.
tasks:
  - id: format
    title: The code is formatted
    run: cargo fmt --check
    files: []
    attempts: 1
    status: pending
  - id: lint
    title: Clippy has nothing to say
    run: cargo clippy --workspace --all-targets --locked -- -D warnings
    dependencies: [format]
    files: []
    attempts: 1
    timeout: 1h
    status: pending
  - id: test
    title: The tests pass
    run: cargo test --workspace --locked
    dependencies: [lint]
    files: []
    attempts: 1
    timeout: 1h
    status: pending
