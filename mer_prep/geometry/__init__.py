"""Maps of the plane, and sampling images along them."""
