import unittest

from measures import length, square


class MeasuresTest(unittest.TestCase):
    def test_vectors(self):
        self.assertEqual(length([3, 4]), 5)
        self.assertEqual(length([-2, 3, 6]), 7)
        self.assertEqual(length([0.5]), 0.5)

    def test_squares(self):
        self.assertEqual([square(x) for x in (3, -4, 0.5)], [9, 16, 0.25])
