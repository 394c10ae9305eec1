"""What a write's reply says of the new text: it is there already, its link leads nowhere, other places are like it."""
