def is_unknown(shelf):
    return shelf == None


def is_unsold(buyer):
    return buyer == None
