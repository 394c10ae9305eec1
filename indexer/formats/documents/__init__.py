"""The readers that turn documents into Markdown, and the outline that the index makes of such a text."""
