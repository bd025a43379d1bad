"""Continuous-time Bayesian networks for clinicians."""

__version__ = "0.2.0"
