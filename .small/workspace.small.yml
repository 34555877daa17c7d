small_version: "1.0.0"
owner: agent
kind: "repo-root"
run: {"replay_id":"9124f18eaf6034be3b526d6366377d00448c73ff57c3bf0a8569c3944b264258"}
