"""Judge what has no tests, in layers: code measures, a model reports, and code checks the model's quotes."""
