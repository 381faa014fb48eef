"""Reading what users give: items in bulk, crontabs and key presses."""
