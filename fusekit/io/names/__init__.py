"""Stacks whose planes lie in separate files, which only their names put in order."""
