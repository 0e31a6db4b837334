"""Each asset runs the step of its name, which its stage declares with its inputs, settings and checks."""
