"""Speaker models: Gaussian mixtures of mel-cepstra (Pellom & Hansen, section 3.3)."""
