"""Code that calls the model by itself: the proxy that it is given, and outside agents."""
