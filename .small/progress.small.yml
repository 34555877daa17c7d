small_version: "1.0.0"
owner: agent
entries: []
