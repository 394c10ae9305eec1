"""What every tool stands on: its declaration, the gate that runs it, and paging."""
