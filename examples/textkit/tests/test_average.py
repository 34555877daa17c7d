import unittest

from average import average
from vowels import count_vowels
from words import count_words


class AverageTest(unittest.TestCase):
    def test_averages(self):
        self.assertEqual(average([1, 2, 6]), 3)

    def test_averages_counts(self):
        lines = ["red fox", "a red fox ran off"]
        self.assertEqual(average([count_words(line) for line in lines]), 3.5)
        self.assertEqual(average([count_vowels(line) for line in lines]), 3.5)
