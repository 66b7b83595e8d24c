"""The names of the descriptors, apart from their code so that a command's help loads quickly."""

from typing import Literal, get_args

DescriptorName = Literal[
    "default", "si", "ai", "si+cth", "ai+cth", "sieve", "sieve-zoom", "sieve-1d"
]
METHODS: tuple[DescriptorName, ...] = get_args(DescriptorName)
"""The names that `describe` takes as its method."""
