"""From a model and a graph to ranked answers with reasons."""
