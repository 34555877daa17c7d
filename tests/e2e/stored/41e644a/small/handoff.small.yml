small_version: "1.0.0"
owner: agent
summary: "2 of 5 tasks completed on smallcode/words, 1 blocked."
resume: {"current_task_id":"farewell","next_steps":["Unblock farewell: `test -f farewell` exited with 1","Answer store: smallcode-orch answer store TEXT","Finish last: Finish","Resume with: smallcode-orch up tasks.yml"]}
links: []
replayId: {"value":"21b545706544c9557c76de2712036ab3b9d1c434fff86972f45643b243c03eae","source":"auto"}
