small_version: "1.0.0"
owner: agent
tasks:
  - id: "renew"
    title: "Renew {item}"
    status: pending
    verify: ["grep -q new {item}"]
  - id: "count"
    title: "Correct the count"
    status: completed
    verify: ["sh test_count.sh"]
  - id: "banner"
    title: "Write a banner"
    status: cancelled
    verify: ["test -f banner"]
  - id: "greet"
    title: "Write a greeting"
    status: completed
    verify: ["test -f greet"]
  - id: "sign"
    title: "Write a signature"
    status: completed
    verify: ["test -f sign"]
  - id: "renew:notes/a.txt"
    title: "Renew notes/a.txt"
    status: completed
    verify: ["grep -q new notes/a.txt"]
  - id: "renew:notes/b.txt"
    title: "Renew notes/b.txt"
    status: completed
    verify: ["grep -q new notes/b.txt"]
  - id: "renew:notes/c.txt"
    title: "Renew notes/c.txt"
    status: blocked
    verify: ["grep -q new notes/c.txt"]
