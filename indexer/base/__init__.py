"""What every part of the indexer rests on: files, locks, limits, errors and child processes."""
