"""The HTTP interface. Importing `schemas` loads nothing but the standard library."""
