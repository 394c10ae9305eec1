"""A front end's side of the engine. Light to import."""
