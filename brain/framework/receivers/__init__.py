"""A handler's first parameter: a Reader, an Editor or a Tracker, each with its parts."""
