"""Software catalogues: gettext PO, and pairs of files that are joined by key."""
