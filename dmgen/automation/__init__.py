"""The implementation of `dmgen auto`: scheduled fetches, triggers and their notifications, and builds."""
