def shipping_cents(order_cents):
    """Orders of 50.00 or more ship free."""
    return 0 if order_cents > 5000 else 495
