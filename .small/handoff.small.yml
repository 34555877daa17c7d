small_version: "1.0.0"
owner: agent
summary: "0 of 3 tasks completed on smallcode/work, 0 blocked."
resume: {"current_task_id":"format","next_steps":["Finish format: The code is formatted","Finish lint: Clippy has nothing to say","Finish test: The tests pass","Resume with: smallcode-orch up .small/plan.small.yml"]}
links: []
replayId: {"value":"9124f18eaf6034be3b526d6366377d00448c73ff57c3bf0a8569c3944b264258","source":"auto"}
