"""From a query to hits, in stages: analyse, retrieve, fuse, feed back, order, and choose the passage."""
