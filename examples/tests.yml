# A test file for each module that has none. Read these: a model tests what the code does, right or wrong.
name: tests
tasks:
  - id: tests
    each:
      # Modules of one name would share a test file, so only the first is listed.
      run: |
        git ls-files 'src/*.py' | grep -v __ | awk -F/ '!seen[$NF]++' | while read -r module; do
          test -e "tests/test_${module##*/}" || echo "$module"
        done
    title: Write tests for {item} in tests/test_{stem}.py
    files: ["tests/test_{stem}.py"]
    read: ["{item}"]
    verify: python3 -m pytest -q tests/test_{stem}.py
