import unittest

from vowels import count_vowels


class VowelsTest(unittest.TestCase):
    def test_counts(self):
        self.assertEqual(count_vowels("banana"), 3)
        self.assertEqual(count_vowels("education"), 5)
        self.assertEqual(count_vowels("tsk"), 0)
