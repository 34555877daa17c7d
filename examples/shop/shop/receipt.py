from datetime import date


def new_receipt():
    return {"day": date.today(), "lines": list()}
