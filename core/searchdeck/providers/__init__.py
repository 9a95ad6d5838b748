"""The provider interface, the `registry`, and one module for each service in `services`."""
