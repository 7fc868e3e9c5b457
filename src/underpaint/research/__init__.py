"""Networks, training and evaluation. No other package imports torch."""
