"""The COMET model classes, and the wrappers around COMET's commands."""
