"""Runs the detector over recordings, here or on a cluster."""
