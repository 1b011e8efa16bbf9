"""Listing the pictures in a source, such as a folder or a manifest, and finding out who is in each."""
