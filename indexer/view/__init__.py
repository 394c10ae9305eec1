"""The only door to the stores for a reader. Every operation masks what that reader may not see."""
