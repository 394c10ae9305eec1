"""Questions with one right answer: exact matches, tables of properties, the links between files, and bases."""
