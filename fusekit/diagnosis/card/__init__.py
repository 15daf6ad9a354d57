"""Dividing the photographs of a card into stacks.

`shots` takes one quick look at each file. `markers` finds those that only mark a stack, `scenes`
chains those that show the same thing, `brackets` finds those that differ only in exposure, and
`takes` finds where the sweep of focus starts again. `division` runs them in that order.

Wrongly joined takes still give a sharp picture, and a wrongly split stack does not. So time and
settings only say where to look, and nothing is split unless the pictures agree.
"""
