"""Notes that are like a note, a part of one or a draft."""
