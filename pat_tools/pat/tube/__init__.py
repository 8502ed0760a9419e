"""The paper's model: its basis, Gaussian, lattice, EM and initialization."""
