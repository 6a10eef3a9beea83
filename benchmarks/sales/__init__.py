"""The browser's part of the sales workloads. comparison.py runs dmgen_page.py and peers.py in turns."""
