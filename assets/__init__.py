"""One module of assets for each stage. Each asset imports its steps when it runs, so that definitions load quickly."""
