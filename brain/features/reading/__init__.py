"""Read and compare notes."""
