"""A reader's internal noise, fitted trial by trial against a model observer."""
