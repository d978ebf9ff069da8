"""Any classifier under a name: from the catalogue, from an import path, or as an object."""

from cod_lib.models.collection import describe_algorithms, make_algorithms

__all__ = ["describe_algorithms", "make_algorithms"]
