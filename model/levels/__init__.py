"""Outcomes that are read as numbers: fine hidden levels, their fit, and forecasts of later readings."""
