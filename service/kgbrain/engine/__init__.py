"""Every operation of the service, with no HTTP."""
