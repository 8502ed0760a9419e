"""The pitch trackers, which also make the voicing decision.

The default model uses `tracker.CandidateTracker`, and the paper preset `lattice_tracker.LatticeTracker`.
Voicing labels from the user override either, in `decoding.PitchTracker.decode`.
"""
