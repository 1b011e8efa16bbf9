"""What makes the textbook routes quick and exact on data of any size: blocks, iteration and care with rounding."""
