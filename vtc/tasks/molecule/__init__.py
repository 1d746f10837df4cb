"""Molecule design counts the distinct scaffolds of molecules within given property ranges."""
