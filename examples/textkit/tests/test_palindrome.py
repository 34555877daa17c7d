import unittest

from palindrome import is_palindrome
from reverse import reverse_string


class PalindromeTest(unittest.TestCase):
    def test_tells_them_apart(self):
        self.assertTrue(is_palindrome("level"))
        self.assertFalse(is_palindrome("label"))

    def test_a_word_and_its_reverse_make_one(self):
        self.assertTrue(is_palindrome("draw" + reverse_string("draw")))
