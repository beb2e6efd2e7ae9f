"""Parsing that the table formats share or delegate: headers, TSV quoting and worksheet XML."""
