# Move every caller to a new API, and then remove the old one.
name: migration
setup: npm ci
check: npm test
tasks:
  - id: callers
    each:
      run: git grep -lw fetchUser -- src ':!src/api.js'
    title: Replace fetchUser(id, callback) with await getUser(id) in {item}
    files: ["{item}"]
    read: [src/api.js]
    fix: npx prettier -w {changed}
    verify: "! grep -nw fetchUser {item}"
  - id: remove
    title: Remove fetchUser from src/api.js
    needs: [callers]
    files: [src/api.js]
    verify: "! git grep -nw fetchUser -- src"
