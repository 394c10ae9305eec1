"""List, show and enrich attachments."""
