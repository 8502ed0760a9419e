"""The enhancer that models of format 1 hold. It is no longer trained."""
