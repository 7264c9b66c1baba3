"""The model store: immutable versions with checksums, published atomically."""

from tvnn.store.manifest import Kind, StoredModel, check_name
from tvnn.store.store import Store, list_versions

__all__ = ["Kind", "Store", "StoredModel", "check_name", "list_versions"]
