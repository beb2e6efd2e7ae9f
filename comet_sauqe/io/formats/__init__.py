"""Users' files: one module for each format, behind `document.Document`."""
