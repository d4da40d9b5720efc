"""Follow one face through a recording, and measure how its skin moves."""
