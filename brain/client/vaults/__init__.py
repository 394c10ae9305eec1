"""Several vaults behind one front end. Each keeps its own engine and rules; only their replies meet."""
