"""The tube, which both models use. Equation and section numbers are those of Ou & Zhang (2012).

basis.py           eq. 8, 12, 13, 15  the matrices from envelope coefficients to spectra
gaussian.py        eq. 9, 17          the parameters and the likelihood
beam.py            eq. 18             that likelihood in all voiced states, with pruning
lattice.py         eq. 6              the states and transitions (`dsp.paths.lattice` has eq. 18 to 20)
em.py              eq. 21 to 25       the M-step, in `maximize`
reconstruction.py  eq. 26, 27         spectra for synthesis
observation.py     eq. 28             the observed spectra, and noise compensation
"""
