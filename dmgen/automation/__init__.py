"""dmgen auto: scheduled fetches, triggers and builds."""
