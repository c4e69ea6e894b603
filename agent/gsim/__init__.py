"""Set-to-set matching by the generic shape-illumination manifold (Arandjelović and Cipolla, 2013)."""
