"""Motion magnification: Eulerian, and learned (MagNet, Oh et al. 2018)."""
