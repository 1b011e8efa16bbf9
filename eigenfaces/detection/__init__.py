"""From a picture to where its faces are."""
