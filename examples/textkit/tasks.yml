name: textkit

defaults:
  # A very small model gets more from fresh tries than from advice.
  attempts: 8
  timeout: 3m
  protect: [tests]

tasks:
  # It names no file and no function. The failing tests point to the fault, in a long file.
  - id: mend
    title: Make the failing test pass.
    verify: python3 -B -m unittest -q tests.test_measures

  - id: reverse
    title: Write a Python function reverse_string(s) that returns the string s reversed.
    files: [reverse.py]
    verify: python3 -B -m unittest -q tests.test_reverse

  - id: palindrome
    title: Write a Python function is_palindrome(s) that returns True if the string s is a palindrome.
    needs: [reverse]
    files: [palindrome.py]
    verify: python3 -B -m unittest -q tests.test_palindrome

  - id: words
    title: Write a Python function count_words(text) that returns the number of words in text.
    files: [words.py]
    verify: python3 -B -m unittest -q tests.test_words

  - id: vowels
    title: Write a Python function count_vowels(s) that returns the number of vowels in the string s.
    files: [vowels.py]
    verify: python3 -B -m unittest -q tests.test_vowels

  - id: average
    title: Write a Python function average(numbers) that returns the average of a list of numbers.
    needs: [words, vowels]
    files: [average.py]
    verify: python3 -B -m unittest -q tests.test_average

  - id: package
    title: Gather the helpers in one module
    needs: [palindrome, average]
    files: [textkit.py]
    run: for module in average palindrome reverse vowels words; do echo "from $module import *"; done > textkit.py
    verify: python3 -B -m unittest -q tests.test_textkit
