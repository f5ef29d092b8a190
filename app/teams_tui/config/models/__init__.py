"""Providers and their models."""
