"""Now in the model."""

from reliq_store.model.versions import parse_version

__all__ = ["parse_version"]
