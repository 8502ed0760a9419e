"""The default model's phone-like clusters: their features, HMM, initialization and supervision."""
