"""Unblocking: telling a block from a page, and carrying requests by another route.

`Unblocker` judges each answer, and moves up the `Ladder` of the entry's routes. A route's `Carrier` takes a request
at the wire, after every middleware, so robots.txt, pacing and the address rules are the same on all of them.
"""

# Request meta: where it stands on the ladder. A refusal of robots.txt says nothing for any other step.
STEP = "route_step"
# Request meta: whether its page is to be rendered, where the route decides that rather than the entry.
RENDER = "render_on_route"
# Request meta: a browser asks for this while it works through a challenge, so the answer is not judged.
IN_CHALLENGE = "in_challenge"
# Response flag: the body is a DOM that a vendor has rendered.
RENDERED = "rendered"
