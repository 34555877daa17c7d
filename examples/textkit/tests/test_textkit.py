import unittest

import textkit


class TextkitTest(unittest.TestCase):
    def test_has_every_helper(self):
        self.assertTrue(textkit.is_palindrome(textkit.reverse_string("noon")))
        counts = [textkit.count_words("a b c"), textkit.count_vowels("sky high")]
        self.assertEqual(textkit.average(counts), 2)
