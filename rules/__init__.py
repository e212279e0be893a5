"""Capability tables, converter mappings and format facts, shipped with oplint as data."""
