"""One module of assets for each stage. Each asset runs the step of its name, which the stage declares."""
