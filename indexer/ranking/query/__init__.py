"""From a text to a query: its terms, times and corrections."""
