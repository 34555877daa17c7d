small_version: "1.0.0"
owner: agent
tasks:
  - id: "cache"
    title: "Write cache"
    status: completed
    verify: ["test -f out/cache"]
    skill: "brainstorming"
  - id: "hopeless"
    title: "Fail"
    status: blocked
    dependencies: ["cache"]
    run: ["false"]
  - id: "old"
    status: completed
    title: "Done before"
