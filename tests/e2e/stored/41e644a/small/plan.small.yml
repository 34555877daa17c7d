small_version: "1.0.0"
owner: agent
tasks:
  - id: "greet"
    title: "Write a greeting"
    status: completed
    files: ["greet"]
    verify: ["grep -q Hello greet"]
  - id: "sign"
    title: "Sign the greeting"
    status: completed
    dependencies: ["greet"]
    run: ["echo me >> greet"]
  - id: "farewell"
    title: "Write a farewell"
    status: blocked
    dependencies: ["sign"]
    verify: ["test -f farewell"]
  - id: "store"
    title: "Store the greetings"
    status: pending
    dependencies: ["sign"]
    verify: ["test -f store"]
    skill: "brainstorming"
  - id: "last"
    title: "Finish"
    status: pending
    dependencies: ["farewell","store"]
    run: ["touch last"]
    verify: ["test -f last"]
