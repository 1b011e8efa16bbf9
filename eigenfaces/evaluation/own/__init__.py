"""The user's own steps in an experiment. They are never part of a model, so no model file holds code."""
