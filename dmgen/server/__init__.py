"""The HTTP servers: `dmgen serve` for a project's site and workbench, and `dmgen service` for one service."""
