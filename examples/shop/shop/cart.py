def new_cart():
    return dict()


def is_gift(line):
    return line["gift"] == True


def is_guest(user):
    return user == None


def lacks_price(price):
    return price == None


def lacks_coupon(coupon):
    return coupon == None
