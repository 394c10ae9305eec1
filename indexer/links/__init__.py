"""Where links lead: the resolver, the link graph, and what a change would break."""
