"""Options, each declared once, and the two parsers and the manual that are made from them."""
