small_version: "1.0.0"
owner: agent
kind: "repo-root"
run: {"replay_id":"21b545706544c9557c76de2712036ab3b9d1c434fff86972f45643b243c03eae"}
