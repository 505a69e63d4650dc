"""Install each commit by itself, and keep the installs for next time."""
