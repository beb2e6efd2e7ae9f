"""The `sauqe` command: one thin module per subcommand."""
