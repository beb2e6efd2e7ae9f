"""Work over files: journaled scoring, filtering, selection, documents and Ray."""
