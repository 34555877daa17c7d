import unittest

from reverse import reverse_string


class ReverseTest(unittest.TestCase):
    def test_reverses(self):
        self.assertEqual(reverse_string("stressed"), "desserts")
        self.assertEqual(reverse_string(""), "")
