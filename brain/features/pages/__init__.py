"""Show the vault as a notebook of contexts and pages."""
