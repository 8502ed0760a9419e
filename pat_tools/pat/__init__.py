"""The Probabilistic Acoustic Tube (Ou & Zhang 2012) and the default model built on it. It opens no files.

`model.py` is the interface, which `default.py` and `paper.py` implement. `tube/` has the paper's equations,
`pitch/` the pitch trackers and the voicing decision, and `vocoder/` analysis and synthesis. `clusters/` and
`enhance/` serve only the default model.
"""
