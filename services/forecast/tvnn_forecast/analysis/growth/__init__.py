"""How fast each column grows now and, for a growth curve, its fastest rate, lag and plateau."""
