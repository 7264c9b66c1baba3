"""The model store: immutable versions with checksums, published atomically."""

from tvnn.store.manifest import Kind, StoredModel, check_name
from tvnn.store.store import Store

__all__ = ["Kind", "Store", "StoredModel", "check_name"]
