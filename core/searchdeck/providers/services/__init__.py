"""One module or package for each service. `providers.registry` lists them."""
