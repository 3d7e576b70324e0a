"""The viewer's pages: served, saved as one file, or shown in a notebook."""
