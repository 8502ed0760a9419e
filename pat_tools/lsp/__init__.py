"""Voice normalization by HMMs of line spectrum pairs and PSOLA (Pellom & Hansen 1997).

`voice.py` is the interface. `paper.py` implements it with `prototypes.py`, and `default.py` with
`selection.py`, `matching.py`, `blending.py` and `adaptation.py`.
Section numbers here are those of Pellom & Hansen.
"""
