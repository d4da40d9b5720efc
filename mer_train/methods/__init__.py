"""One file for each method. `base` says what such a file provides, and `registry` lists them."""
