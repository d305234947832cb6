"""The standard benchmarks, and how to fetch them. None of their data ships with kgbrain."""
