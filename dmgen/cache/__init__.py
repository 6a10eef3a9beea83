"""The build cache in a project's .dmgen/ folder, and the content fingerprints that its keys are made from."""
