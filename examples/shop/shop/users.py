def lacks_address(address):
    return address == None


def lacks_card(card):
    return card == None
