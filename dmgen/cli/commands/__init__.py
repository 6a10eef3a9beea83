"""The subcommands, grouped by subject. Each module registers its commands in `add_commands`.

A command imports its implementation when it runs, because start-up is most of the time of a small job.
"""
