"""From face space back to pictures. Start with `pixels.py`, which has the classic eigenfaces."""
