"""The systems on the SAU paper's own data."""
