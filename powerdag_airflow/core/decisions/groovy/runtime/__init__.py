"""Java's values, and the rules by which Groovy compares, converts and calls them."""
