"""How a step of a flow fails."""


class StepFailed(Exception):
    """The message is a sentence or two: the cause, and what to do. Whoever knows the step adds its name."""


class StateUnmet(StepFailed):
    """Everything could be done, but the page did not come to the state that it should have."""
