"""Moved."""

from toklab.features.make.add_tokens.typed import parse_roles as parse_roles
