small_version: "1.0.0"
owner: human
intent: "Complete the tasks in the plan."
scope: {"include":[],"exclude":[]}
success_criteria: []
