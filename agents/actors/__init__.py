"""Actors that ask a model."""
