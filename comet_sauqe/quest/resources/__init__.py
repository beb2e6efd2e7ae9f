"""Language models, n-gram counts, lexical tables and linguistic annotation."""
