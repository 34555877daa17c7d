import unittest

from shop import cart, stock, users


class ShopTest(unittest.TestCase):
    def test_a_new_cart_is_empty(self):
        self.assertEqual(cart.new_cart(), {})

    def test_the_word_no_is_no_gift(self):
        self.assertTrue(cart.is_gift({"gift": True}))
        self.assertFalse(cart.is_gift({"gift": "no"}))

    def test_only_none_is_missing(self):
        of_carts = [cart.is_guest, cart.lacks_price, cart.lacks_coupon]
        for is_missing in [*of_carts, stock.is_unknown, stock.is_unsold, users.lacks_address, users.lacks_card]:
            self.assertEqual([is_missing(None), is_missing(0), is_missing("a")], [True, False, False])
