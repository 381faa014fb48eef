"""No command uses this."""

from reliq_store.api.store import Store

AdminStore = Store
