"""The static site: the page in `static/`, and the data that it loads."""
