"""What a model is: vocabulary, graph index, evidence, folder format and predictor."""
