import unittest

from words import count_words


class WordsTest(unittest.TestCase):
    def test_counts(self):
        self.assertEqual(count_words("one two three"), 3)
        self.assertEqual(count_words("alone"), 1)
