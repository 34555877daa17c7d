# Move every caller to a new API, and then remove the old one.
name: migration
setup: npm ci
check: npm test
tasks:
  - id: callers
    each:
      run: git grep -lw fetchUser -- '*.js' ':!*api.js'
    title: Replace fetchUser(id, callback) with await getUser(id) in {item}
    files: ["{item}"]
    read: ["**/api.js"]
    fix: npx prettier -w {changed}
    verify: "! grep -nw fetchUser {item}"
  - id: remove
    title: Remove fetchUser from api.js
    needs: [callers]
    files: ["**/api.js"]
    verify: "! git grep -nw fetchUser -- '*.js'"
