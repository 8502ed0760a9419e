"""The pitch trackers: the default one's candidates, features and training, and the paper's lattice."""
