"""Validated Task Coverage. The stages are the functions of `vtc.api`."""
