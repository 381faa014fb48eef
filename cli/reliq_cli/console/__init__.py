"""The store in a browser: `reliq console` serves these pages, and `reliq report` writes them."""
