import unittest

from shipping import shipping_cents


class Shipping(unittest.TestCase):
    def test_small_order(self):
        self.assertEqual(shipping_cents(1200), 495)

    def test_free_from_fifty(self):
        self.assertEqual(shipping_cents(5000), 0)
