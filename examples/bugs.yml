# A list of bugs. Each lands with a test that fails without its fix.
name: bugs
check: python3 -m pytest -q
old_failures: allow
defaults: {skill: debugging}
tasks:
  - id: negative-total
    title: Cart.total() is negative when a discount exceeds the price
    description: It should be 0.
    files: [src/shop/cart.py, tests/test_cart.py]
    verify: python3 -m pytest -q tests/test_cart.py
  - id: leap-day
    title: parse_date() refuses 29 February 2000
    files: [src/shop/dates.py, tests/test_dates.py]
    verify: python3 -m pytest -q tests/test_dates.py
