"""The HTML report on the predicted post-editing effort."""
