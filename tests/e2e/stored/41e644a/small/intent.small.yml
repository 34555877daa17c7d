small_version: "1.0.0"
owner: human
intent: "Greet people"
scope: {"include":[],"exclude":[]}
success_criteria: []
