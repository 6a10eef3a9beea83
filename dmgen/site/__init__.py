"""Turns programs and their query results into the files of a site.

render.py is the entry point. It finds the routes, prepares each `page` statement once (prepare.py) as a tree of parts
(parts.py), and writes those for each route (page_writer.py).
"""
