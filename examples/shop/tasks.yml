name: shop
check: python3 -B -m unittest -q
tasks:
  - id: lint
    mend: python3 -B lint.py shop
