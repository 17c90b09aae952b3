"""Functions on strings, shared by linkage, name matching and the pages."""
