"""What the default tracker's two networks read.

`current` has the features that networks are trained on, with the measurements of `cycles` among them.
`format1` has those that the networks in older model files read.
"""
