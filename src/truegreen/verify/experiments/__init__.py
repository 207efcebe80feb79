"""One module for each experiment. It takes the engine and the facts so far, and adds to those facts."""
