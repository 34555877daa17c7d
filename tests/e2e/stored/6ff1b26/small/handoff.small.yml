small_version: "1.0.0"
owner: agent
summary: "5 of 8 tasks completed on smallcode/work, 1 blocked."
resume: {"current_task_id":"renew:notes/c.txt","next_steps":["Unblock renew:notes/c.txt: no file was changed: `grep -q new notes/c.txt` exited with 1","Finish renew: Renew {item}","Resume with: smallcode-orch up tasks.yml"]}
links: []
replayId: {"value":"89435d34539cdb268ce885c307d9e026fe42262240cb1f56ceab7bdc0208ae75","source":"auto"}
