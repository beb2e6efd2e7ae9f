"""The features, with a module for each family. `sets` imports them all."""
