small_version: "1.0.0"
owner: agent
kind: "repo-root"
run: {"replay_id":"89435d34539cdb268ce885c307d9e026fe42262240cb1f56ceab7bdc0208ae75"}
