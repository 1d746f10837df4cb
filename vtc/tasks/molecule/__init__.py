"""Molecule design: distinct scaffolds of molecules within given property ranges."""
