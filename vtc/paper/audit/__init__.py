"""Holds the paper's printed numbers against each other, and a rerun against its claims."""

from vtc.paper.audit._printed import audit_paper
from vtc.paper.audit._rerun import audit_rerun

__all__ = ["audit_paper", "audit_rerun"]
