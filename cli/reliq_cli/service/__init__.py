"""Keeping a worker running, under systemd, launchd or cron."""
